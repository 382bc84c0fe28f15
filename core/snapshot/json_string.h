// JSON strings that stand in other text, as in a structured log.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace unknot {

// Decodes a string whose opening quote came just before `text`. It ends at its closing quote, or with `text`.
std::optional<std::string> decode_json_string(std::string_view text);

}  // namespace unknot
