#include "core/names/cython_name.h"

#include <algorithm>
#include <array>

#include "core/base/scan.h"

namespace unknot {
namespace {

constexpr std::string_view digits = "0123456789";

struct SymbolKind {
  std::string_view prefix;
  std::string_view method;  // The special method that it serves, if the symbol does not say.
  bool always_counted = false;
};

constexpr std::string_view wrapper_prefix = "__pyx_pw_", body_prefix = "__pyx_pf_",
                           generator_prefix = "__pyx_gb_", lambda_prefix = "__pyx_lambda_funcdef_";
constexpr auto kinds = std::to_array<SymbolKind>({
    {wrapper_prefix, "", true},
    {generator_prefix, "", true},
    {body_prefix},
    {"__pyx_f_"},
    {"__pyx_getprop_", ".__get__"},
    {"__pyx_setprop_", ".__set__"},
    {"__pyx_sq_item_", ".__getitem__"},
    {"__pyx_mp_subscript_", ".__getitem__"},
    {"__pyx_tp_new_", ".__cinit__"},
    {"__pyx_tp_dealloc_", ".__dealloc__"},
});

// "3pkg_3mod_5Class_12method": each scope has its length in front, and the last part may have a counter.
struct Parts {
  const SymbolKind* kind;
  std::string scopes;  // "pkg.mod.Class."
  std::string_view before_counter;
  size_t counter = 0;
  std::string_view name;
};

// Without a fused function's variant, a C++ compiler's parameters, or a clone's suffix.
std::string_view bare(std::string_view symbol) {
  if (symbol.starts_with("__pyx_fuse_"))
    symbol.remove_prefix(std::min(symbol.find("__pyx_", 1), symbol.size()));
  return symbol.substr(0, symbol.find_first_of("(. "));
}

std::optional<Parts> parts_of(std::string_view symbol) {
  symbol = bare(symbol);
  const auto* kind = std::ranges::find_if(kinds, [&](auto each) { return symbol.starts_with(each.prefix); });
  if (kind == kinds.end()) return std::nullopt;
  Parts parts{kind};
  const std::string_view all = symbol.substr(kind->prefix.size());
  for (parts.name = all;;) {
    parts.before_counter = all.substr(0, all.size() - parts.name.size());
    const size_t length = parts.counter = take_number<size_t>(parts.name).value_or(0);
    const std::string_view rest = parts.name;
    if (length == 0 || length >= rest.size() || rest[length] != '_' ||
        rest.find_first_not_of('_', length) == std::string_view::npos) {
      break;
    }
    // In "3get_item" the 3 counts, since no counter follows.
    if (kind->always_counted && digits.find(rest[length + 1]) == std::string_view::npos) break;
    parts.scopes.append(rest.substr(0, length)).append(".");
    parts.name = rest.substr(length + 1);
  }
  if (parts.scopes.empty() || parts.name.empty()) return std::nullopt;
  return parts;
}

bool is_numbered(std::string_view name, std::string_view word) {
  return name.starts_with(word) && name.find_first_not_of(digits, word.size()) == std::string_view::npos;
}

}  // namespace

std::optional<std::string> cython_name(std::string_view symbol) {
  constexpr std::string_view module_prefix = "__pyx_pymod_exec_";
  if (!symbol.starts_with("__pyx_")) return std::nullopt;
  if (symbol.starts_with(module_prefix))
    return std::string(symbol.substr(module_prefix.size())) + ".<module>";
  // Only its wrapper knows a lambda's scope.
  if (symbol.find(lambda_prefix) != std::string_view::npos) return "<lambda>";
  const auto parts = parts_of(symbol);
  if (!parts) return std::nullopt;
  if (is_numbered(parts->name, "lambda")) return "<lambda>";
  if (parts->kind->prefix == generator_prefix && is_numbered(parts->name, "generator"))
    return parts->scopes + "<generator>";
  return parts->scopes + std::string(parts->name) + std::string(parts->kind->method);
}

// A scope counts its functions: a generator takes one number for its maker, then its wrapper, then its body.
std::optional<std::string> cython_generator_prefix(std::string_view symbol) {
  const auto parts = symbol.starts_with(generator_prefix) ? parts_of(symbol) : std::nullopt;
  if (!parts || parts->counter == 0) return std::nullopt;
  return std::string(wrapper_prefix).append(parts->before_counter) + std::to_string(parts->counter - 1);
}

std::optional<std::string> cython_generator_name(std::string_view prefix, std::string_view sibling) {
  const auto parts = parts_of(sibling);
  if (!parts || bare(sibling).size() != prefix.size() + parts->name.size()) return std::nullopt;
  return cython_name(sibling);
}

void settle_cython_names(std::span<Frame> frames) {
  for (size_t i = 0; i + 1 < frames.size(); ++i) {
    const std::string_view body =
        bare(frames[i].symbol.view().starts_with("__pyx_") ? frames[i].symbol.view() : "");
    const auto wrapper = body.starts_with(body_prefix) ? parts_of(frames[i + 1].symbol.view()) : std::nullopt;
    if (!wrapper || wrapper->kind->prefix != wrapper_prefix) continue;
    std::string_view rest = body.substr(body_prefix.size());
    if (!rest.starts_with(wrapper->before_counter)) continue;
    rest.remove_prefix(wrapper->before_counter.size());
    take_while(rest, is_digit);
    if (rest == wrapper->name) frames[i].function = frames[i + 1].function;
  }
}

}  // namespace unknot
