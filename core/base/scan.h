// Small steps for taking a line apart. Those named take_ and skip remove what they read, and only on success.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

namespace unknot {

inline constexpr size_t npos = std::string_view::npos;
using Choices = std::initializer_list<std::string_view>;

constexpr bool is_space(char c) { return c == ' ' || c == '\t'; }
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
constexpr bool is_letter(char c) { return is_upper(c) || (c >= 'a' && c <= 'z'); }
constexpr bool is_name_char(char c) { return is_letter(c) || is_digit(c) || c == '_' || (c & 0x80) != 0; }
constexpr bool is_one_of(char c, std::string_view set) { return std::ranges::find(set, c) != set.end(); }

inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != npos; }
inline bool contains_any(std::string_view text, Choices parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return contains(text, part); });
}
// Nearly all comparisons in a log fail at their first byte, which saves a call to memcmp.
inline bool begins(std::string_view text, std::string_view start) {
  return !text.empty() && text.front() == start.front() && text.starts_with(start);
}
inline bool starts_with_any(std::string_view text, Choices starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return begins(text, start); });
}
inline bool ends_with_any(std::string_view text, Choices ends) {
  return std::ranges::any_of(ends, [&](std::string_view end) { return text.ends_with(end); });
}
inline bool is_any(std::string_view text, Choices choices) {
  return std::ranges::find(choices, text) != choices.end();
}

template <class Predicate>
std::string_view take_while(std::string_view& text, Predicate wanted) {
  size_t length = 0;
  while (length < text.size() && wanted(text[length])) ++length;
  const std::string_view taken = text.substr(0, length);
  text.remove_prefix(length);
  return taken;
}

inline bool skip_spaces(std::string_view& text) {
  return !take_while(text, [](char c) { return is_space(c); }).empty();
}

inline std::string_view trim(std::string_view text) {
  skip_spaces(text);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

inline bool skip(std::string_view& text, std::string_view start) {
  if (!begins(text, start)) return false;
  text.remove_prefix(start.size());
  return true;
}

// Also removes the spaces before `end`.
inline bool skip_end(std::string_view& text, std::string_view end) {
  if (!text.ends_with(end)) return false;
  text = trim(text.substr(0, text.size() - end.size()));
  return true;
}

// Also removes the spaces after the word.
inline std::string_view take_word(std::string_view& text) {
  const std::string_view word = take_while(text, [](char c) { return !is_space(c); });
  skip_spaces(text);
  return word;
}

inline std::string_view first_word(std::string_view text) { return take_word(text); }

template <class Number = int>
std::optional<Number> take_number(std::string_view& text, int base = 10) {
  Number value = 0;
  if (text.starts_with('-')) return std::nullopt;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc()) return std::nullopt;
  text.remove_prefix(static_cast<size_t>(end - text.data()));
  return value;
}

inline std::optional<uint64_t> take_address(std::string_view& text) {
  std::string_view rest = text;
  const auto value = skip(rest, "0x") ? take_number<uint64_t>(rest, 16) : std::nullopt;
  if (value) text = rest;
  return value;
}

inline bool is_number(std::string_view text) { return !text.empty() && std::ranges::all_of(text, is_digit); }

// What follows the first `mark`; empty if there is none.
inline std::string_view after(std::string_view text, std::string_view mark) {
  const size_t found = text.find(mark);
  return found == npos ? std::string_view() : text.substr(found + mark.size());
}

// What comes before the first `mark`; everything if there is none.
inline std::string_view before(std::string_view text, std::string_view mark) {
  return text.substr(0, text.find(mark));
}

inline std::string_view between(std::string_view text, std::string_view open, std::string_view close) {
  return before(after(text, open), close);
}

template <class Number = int>
std::optional<Number> number_after(std::string_view text, std::string_view mark) {
  text = trim(after(text, mark));
  return take_number<Number>(text);
}

inline std::optional<uint64_t> address_after(std::string_view text, std::string_view mark) {
  text = trim(after(text, mark));
  return take_address(text);
}

// Removes the start of `text` if it has the given shape, in which '9' stands for a run of digits
// and ' ' for a run of spaces.
inline bool skip_shape(std::string_view& text, std::string_view shape) {
  size_t at = 0;
  for (const char c : shape) {
    const size_t start = at;
    if (c == '9') {
      while (at < text.size() && is_digit(text[at])) ++at;
    } else if (c == ' ') {
      while (at < text.size() && is_space(text[at])) ++at;
    } else if (at < text.size() && text[at] == c) {
      ++at;
    }
    if (at == start) return false;
  }
  text.remove_prefix(at);
  return true;
}

inline bool has_shape(std::string_view text, std::string_view shape) { return skip_shape(text, shape); }

}  // namespace unknot
