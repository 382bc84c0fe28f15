#include "core/base/unicode.h"

#include <fmt/core.h>

#include <array>
#include <cstdint>

namespace unknot {
namespace {

bool is_scalar(char32_t c) { return c <= 0x10FFFF && (c < 0xD800 || c > 0xDFFF); }

bool is_control(char32_t c) { return c < 0x20 || (c >= 0x7F && c <= 0x9F); }

// Unicode's Bidi_Control characters, and its line and paragraph separators.
bool reorders_text(char32_t c) {
  return c == 0x061C || c == 0x200E || c == 0x200F || (c >= 0x2028 && c <= 0x202E) ||
         (c >= 0x2066 && c <= 0x2069);
}

}  // namespace

void append_utf8(std::string& out, char32_t code_point) {
  if (!is_scalar(code_point)) code_point = 0xFFFD;
  if (code_point < 0x80) {
    out += static_cast<char>(code_point);
    return;
  }
  const int trailing = code_point < 0x800 ? 1 : code_point < 0x10000 ? 2 : 3;
  out += static_cast<char>((0xFF80U >> trailing) | (code_point >> (6 * trailing)));
  for (int i = trailing - 1; i >= 0; --i) out += static_cast<char>(0x80 | ((code_point >> (6 * i)) & 0x3F));
}

std::optional<char32_t> take_code_point(std::string_view& text) {
  const auto lead = static_cast<uint8_t>(text.front());
  text.remove_prefix(1);
  if (lead < 0x80) return lead;
  const size_t trailing = lead >= 0xF0 ? 3 : lead >= 0xE0 ? 2 : 1;
  if (lead < 0xC0 || lead > 0xF4 || text.size() < trailing) return std::nullopt;
  char32_t code_point = lead & (0x3FU >> trailing);
  for (const char c : text.substr(0, trailing)) {
    const auto byte = static_cast<uint8_t>(c);
    if ((byte & 0xC0) != 0x80) return std::nullopt;
    code_point = code_point << 6 | (byte & 0x3FU);
  }
  constexpr std::array<char32_t, 4> smallest{0, 0x80, 0x800, 0x10000};
  if (code_point < smallest[trailing] || !is_scalar(code_point)) return std::nullopt;
  text.remove_prefix(trailing);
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
