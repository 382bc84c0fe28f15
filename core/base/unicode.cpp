#include "core/base/unicode.h"

#include <fmt/core.h>
#include <utf8.h>

#include <cstdint>
#include <iterator>

namespace unknot {
namespace {

constexpr char16_t replacement_character = u'\uFFFD';

bool is_trail_surrogate(char16_t unit) { return unit >= 0xDC00 && unit <= 0xDFFF; }

bool is_scalar(char32_t c) { return c <= 0x10FFFF && (c < 0xD800 || c > 0xDFFF); }

bool is_control(char32_t c) { return c < 0x20 || (c >= 0x7F && c <= 0x9F); }

// Unicode's Bidi_Control characters, and its line and paragraph separators.
bool reorders_text(char32_t c) {
  return c == 0x061C || c == 0x200E || c == 0x200F || (c >= 0x2028 && c <= 0x202E) ||
         (c >= 0x2066 && c <= 0x2069);
}

}  // namespace

void append_utf8(std::string& out, char32_t code_point) {
  utf8::unchecked::append(is_scalar(code_point) ? code_point : replacement_character,
                          std::back_inserter(out));
}

void append_utf16(std::string& out, std::u16string units) {
  for (size_t i = 0; i < units.size(); ++i) {
    if (is_lead_surrogate(units[i]) && is_trail_surrogate(units[i + 1])) {
      ++i;
    } else if (!is_scalar(units[i])) {
      units[i] = replacement_character;
    }
  }
  utf8::unchecked::utf16to8(units.begin(), units.end(), std::back_inserter(out));
}

std::optional<char32_t> take_code_point(std::string_view& text) {
  const char* next = text.data();
  // Only the first character counts, and none is longer than this.
  const std::string_view head = text.substr(0, (*next & 0x80) == 0 ? 1 : 4);
  const bool is_valid = utf8::find_invalid(head.begin(), head.end()) != head.begin();
  const auto code_point = is_valid ? std::optional<char32_t>(utf8::unchecked::next(next)) : std::nullopt;
  text.remove_prefix(is_valid ? static_cast<size_t>(next - text.data()) : 1);
  return code_point;
}

std::string printable(std::string_view text) {
  std::string out;
  out.reserve(text.size());
  while (!text.empty()) {
    const auto lead = static_cast<uint8_t>(text.front());
    const auto code_point = take_code_point(text);
    if (!code_point || is_control(*code_point)) {
      out += fmt::format("\\x{:02x}", static_cast<uint32_t>(code_point.value_or(lead)));
    } else if (reorders_text(*code_point)) {
      out += fmt::format("\\u{:04x}", static_cast<uint32_t>(*code_point));
    } else {
      append_utf8(out, *code_point);
    }
  }
  return out;
}

}  // namespace unknot
