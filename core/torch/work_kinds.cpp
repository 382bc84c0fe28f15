#include "core/torch/work_kinds.h"

#include <string>

#include "core/base/scan.h"
#include "core/python/limits.h"

namespace unknot {
namespace {

std::string only_letters(std::string_view text) {
  std::string letters;
  for (const char c : text) {
    if (is_letter(c)) letters += is_upper(c) ? static_cast<char>(c - 'A' + 'a') : c;
  }
  return letters;
}

}  // namespace

Text work_named_in(std::string_view text) {
  const std::string letters = only_letters(text.substr(0, limits::name_length));
  // A name comes before those that are a part of it.
  for (const std::string_view name :
       {"barrier", "all_reduce", "all_gather", "all_to_all", "reduce_scatter", "broadcast", "reduce",
        "gather", "scatter", "send", "recv", "coalesced"}) {
    if (contains(letters, only_letters(name))) return Text(name);
  }
  return {};
}

Text work_name(std::string_view spelling) {
  const Text known = work_named_in(spelling);
  return known.empty() ? Text(spelling.substr(0, limits::name_length)) : known;
}

std::string_view operation_in(std::string_view title) { return before(after(title, ":"), " "); }

std::optional<int> peer_in(std::string_view title) {
  return number_after<int>(title, operation_in(title).starts_with("send") ? "->" : "<-");
}

bool needs_every_member(Text name) {
  return is_any(name.view(), {"barrier", "all_reduce", "all_gather", "all_to_all", "reduce_scatter"});
}

bool needs_equal_inputs(Text name) {
  return is_any(name.view(), {"all_reduce", "all_gather", "reduce_scatter", "broadcast", "reduce"});
}

}  // namespace unknot
