// UTF-8, and making text from a target safe to show.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace unknot {

// Surrogates and values past U+10FFFF become U+FFFD.
void append_utf8(std::string& out, char32_t code_point);

// The same for UTF-16. A surrogate without its partner becomes U+FFFD.
void append_utf16(std::string& out, std::u16string units);
constexpr bool is_lead_surrogate(char16_t unit) { return unit >= 0xD800 && unit <= 0xDBFF; }

// Removes one character from the front of `text`, which must not be empty.
// A byte that starts no valid sequence is removed alone and gives nothing.
std::optional<char32_t> take_code_point(std::string_view& text);

// Spells out control characters, direction overrides and invalid bytes, so a terminal cannot act on them.
std::string printable(std::string_view text);

}  // namespace unknot
