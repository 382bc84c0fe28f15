#include "core/snapshot/json_string.h"

#include <nlohmann/json.hpp>

namespace unknot {

std::optional<std::string> decode_json_string(std::string_view text) {
  size_t end = 0;
  while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
  std::string literal = "\"";
  literal.append(text.substr(0, end)).append("\"");
  auto value = nlohmann::json::parse(literal, nullptr, /*allow_exceptions=*/false);
  return value.is_string() ? std::optional(std::move(value.get_ref<std::string&>())) : std::nullopt;
}

}  // namespace unknot
