#include "core/python/values/literals.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include "core/base/unicode.h"

namespace unknot::python {
namespace {

constexpr uint64_t digit_bits = 30;

// It lasts until the next one starts. `since` is the first minor version that prints it, or 0 for none.
struct CharacterRange {
  char32_t first;
  int since;
};

constexpr CharacterRange character_ranges[] = {
#include "core/python/limits.h"
#include "layouts/printable.inc"
};

bool is_printable(char32_t c, int minor) {
  if (c < 0x80) return c >= 0x20 && c != 0x7F;
  const int since = std::ranges::upper_bound(character_ranges, c, {}, &CharacterRange::first)[-1].since;
  return since != 0 && since <= minor;
}

void append_character(std::string& out, char32_t c, char quote, bool printable) {
  const auto number = static_cast<uint32_t>(c);
  if (c == '\\' || c == static_cast<char32_t>(quote)) out += '\\';
  if (printable) {
    append_utf8(out, c);
  } else if (c == '\t' || c == '\n' || c == '\r') {
    out += c == '\t' ? "\\t" : c == '\n' ? "\\n" : "\\r";
  } else {
    out += c <= 0xFF     ? fmt::format("\\x{:02x}", number)
           : c <= 0xFFFF ? fmt::format("\\u{:04x}", number)
                         : fmt::format("\\U{:08x}", number);
  }
}

template <class Characters>
char quote_for(Characters text) {
  return text.find('\'') != text.npos && text.find('"') == text.npos ? '"' : '\'';
}

std::string quoted_bytes(std::string_view bytes, char quote, char escaped) {
  std::string out{'b', quote};
  for (const char c : bytes) {
    const auto byte = static_cast<uint8_t>(c);
    append_character(out, byte, escaped, byte >= 0x20 && byte < 0x7F);
  }
  return out + quote;
}

// fmt and Python agree on the shortest digits, and on when to use an exponent.
std::string shortest(double value) { return std::isnan(value) ? "nan" : fmt::format("{}", value); }

// The digits are in base 2**30, the lowest first.
std::string decimal(const std::vector<uint32_t>& digits) {
  constexpr uint64_t base = 1'000'000'000;
  std::vector<uint32_t> groups;
  for (size_t i = digits.size(); i-- > 0;) {
    uint64_t carry = digits[i];
    for (uint32_t& group : groups) {
      carry += uint64_t{group} << digit_bits;
      group = static_cast<uint32_t>(carry % base);
      carry /= base;
    }
    for (; carry != 0; carry /= base) groups.push_back(static_cast<uint32_t>(carry % base));
  }
  std::string text = std::to_string(groups.empty() ? 0 : groups.back());
  for (size_t i = groups.size(); i-- > 1;) text += fmt::format("{:09}", groups[i - 1]);
  return text;
}

std::string magnitude(const std::vector<uint32_t>& highest, uint64_t omitted, std::string_view sign) {
  long double leading = 0;
  for (size_t i = highest.size(); i-- > 0;) leading = std::ldexp(leading, digit_bits) + highest[i];
  const long double logarithm = std::log10(leading) + omitted * digit_bits * std::log10(2.0L);
  // The nudge keeps a power of ten from showing as 10.000.
  const long double exponent = std::floor(logarithm + 1e-5L);
  const uint64_t bits = (omitted + highest.size() - 1) * digit_bits + std::bit_width(highest.back());
  return fmt::format("<int of {} bits, about {}{:.3f}e+{}>", bits, sign,
                     static_cast<double>(std::pow(10.0L, logarithm - exponent)),
                     static_cast<int64_t>(exponent));
}

}  // namespace

std::string float_literal(double value) {
  const std::string text = shortest(value);
  return text.find_first_not_of("-0123456789") == std::string::npos ? text + ".0" : text;
}

std::string complex_literal(double real, double imaginary) {
  std::string second = shortest(imaginary) + "j";
  if (real == 0 && !std::signbit(real)) return second;
  return "(" + shortest(real) + (second.starts_with('-') ? "" : "+") + second + ")";
}

std::string str_literal(std::u32string_view text, int minor) {
  const char quote = quote_for(text);
  std::string out(1, quote);
  for (const char32_t c : text) append_character(out, c, quote, is_printable(c, minor));
  return out + quote;
}

std::string bytes_literal(std::string_view bytes) {
  const char quote = quote_for(bytes);
  return quoted_bytes(bytes, quote, quote);
}

// Up to 3.14, a bytearray escapes a single quote even between double ones.
std::string bytearray_literal(std::string_view bytes, int minor) {
  return minor >= 15 ? bytes_literal(bytes) : quoted_bytes(bytes, quote_for(bytes), '\'');
}

std::optional<std::string> int_literal(const Objects& objects, Address object, size_t most_digits) {
  const Layout& layout = objects.layout;
  const auto size = objects.get_signed(object, layout.int_tag ? layout.int_tag : layout.object_item_count);
  if (!size) return std::nullopt;
  const auto bits = static_cast<uint64_t>(*size);
  const bool negative = layout.int_tag ? (bits & 3) == 2 : *size < 0;
  const uint64_t count = layout.int_tag ? bits >> 3 : negative ? -bits : bits;
  if (count > limits::int_bytes / sizeof(uint32_t)) return std::nullopt;

  // Converting to decimal takes quadratic time. A digit of 30 bits makes about 9 decimal ones.
  const uint64_t omitted = count > std::max<size_t>(most_digits / 9 + 1, 3) ? count - 3 : 0;
  std::vector<uint32_t> digits(count - omitted);
  const Address first = object + layout.int_digits + omitted * sizeof(uint32_t);
  if (!objects.memory.read_exactly(first, std::as_writable_bytes(std::span(digits)))) return std::nullopt;
  const bool damaged = std::ranges::any_of(digits, [](uint32_t digit) { return digit >> digit_bits != 0; });
  if (damaged || (!digits.empty() && digits.back() == 0)) return std::nullopt;
  const std::string sign = negative ? "-" : "";
  return omitted == 0 ? sign + decimal(digits) : magnitude(digits, omitted, sign);
}

}  // namespace unknot::python
