#include "core/torch/backend.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

#include "core/job/limits.h"
#include "core/target/cxx_containers.h"
#include "core/target/cxx_objects.h"
#include "core/torch/limits.h"

namespace unknot {
namespace {

Text label_of(const CxxString& string) {
  const bool is_text = std::ranges::all_of(string.text, [](unsigned char c) { return std::isprint(c) != 0; });
  return is_text && string.text != "undefined" ? Text(string.text) : Text();
}

}  // namespace

// The rank and the size follow the reference counts, which take one word or two. In 2.0 and 2.1 an optional
// SequenceNum lies between, whose size depends on the processor, and which holds stale bytes if it is empty.
// Later releases have names soon after.
std::optional<Backend> read_backend(Memory& memory, Address object, size_t known_size) {
  const std::string type = dynamic_type_name(memory, object);
  const bool is_gloo = type == "N4c10d16ProcessGroupGlooE";
  if (!is_gloo && type != "N4c10d16ProcessGroupNCCLE") return std::nullopt;
  for (const uint64_t words : {2, 3, 11, 12}) {
    const Address place = object + words * word_bytes;
    const auto [rank, size] = memory.read<std::array<int32_t, 2>>(place).value_or(std::array<int32_t, 2>{});
    if (rank < 0 || rank >= size || size > limits::ranks) continue;
    if (known_size > 0 && std::cmp_not_equal(size, known_size)) continue;
    const CxxString name = string_at(memory, place + 2 * word_bytes);
    return Backend{
        .kind = is_gloo ? BackendKind::gloo : BackendKind::nccl,
        .object = object,
        .header_bytes = std::min<uint64_t>(words, 3) * word_bytes,
        .group = {.backend = Text(is_gloo ? "gloo" : "nccl"),
                  .name = label_of(name),
                  .rank = rank,
                  .size = size,
                  .description = name.text.empty() ? Text() : label_of(string_at(memory, name.end))}};
  }
  return std::nullopt;
}

std::optional<Address> find_status_pointer(Memory& memory, Address from) {
  for (Address place = from; place - from < limits::process_group_bytes; place = place + word_bytes) {
    if (is_shared_pointer_to(memory, place, "4c10d18ProcessGroupStatus")) return place;
  }
  return std::nullopt;
}

}  // namespace unknot
