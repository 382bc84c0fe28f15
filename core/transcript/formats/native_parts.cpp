#include "core/transcript/formats/native_parts.h"

#include "core/base/scan.h"
#include "core/python/limits.h"
#include "core/transcript/limits.h"

namespace unknot::transcript {
namespace {

std::optional<int> take_last_number(std::string_view& text) {
  const size_t colon = text.rfind(':');
  if (colon == npos || colon == 0 || !is_number(text.substr(colon + 1))) return std::nullopt;
  std::string_view digits = text.substr(colon + 1);
  text = text.substr(0, colon);
  return take_number(digits).value_or(0);
}

// Calls `stops` on each byte outside strings, with the depth of brackets after it, until it says so.
template <class Stop>
size_t find_outside_strings(std::string_view text, size_t from, Stop stops) {
  int depth = 0;
  bool in_string = false;
  for (size_t at = from; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '\\') {
      ++at;
    } else if (c == '\'' && !in_string && at + 2 < text.size() && text[at + 2] == '\'') {
      at += 2;
    } else if (c == '"') {
      in_string = !in_string;
    } else if (!in_string) {
      if (c == '(' || c == '{') ++depth;
      if (c == ')' || c == '}') --depth;
      if (stops(at, depth)) return at;
    }
  }
  return npos;
}

void add_argument(std::string_view text, std::vector<Variable>& arguments) {
  std::string_view name = before(text, "=");
  std::string_view value = trim(after(text, "="));
  // gdb writes "n=n@entry=1" if the value is still that of the call, and "n@entry=1" if it only knows that.
  if (value.starts_with(name) && value.substr(name.size()).starts_with("@entry=")) value = after(value, "=");
  if (skip_end(name, "@entry") && !arguments.empty() && arguments.back().name == name) return;
  if (value.empty() || value == "..." ||
      starts_with_any(value, {"<optimized out", "<optimised out", "<value optimized", "<unavailable",
                              "<error reading", "<synthetic pointer", "<no summary"})) {
    return;
  }
  arguments.push_back({Text(name), std::string(value.substr(0, limits::name_length))});
}

}  // namespace

void SourcePlace::copy_to(Frame& frame) const {
  frame.file = Text(file);
  frame.line = line;
}

std::optional<SourcePlace> read_source_place(std::string_view text) {
  const auto last = take_last_number(text);
  if (!last) return std::nullopt;
  const int line = take_last_number(text).value_or(*last);
  return SourcePlace{text, line};
}

size_t closing_bracket(std::string_view text, size_t open) {
  return find_outside_strings(text, open, [](size_t, int depth) { return depth == 0; });
}

bool has_open_bracket(std::string_view symbol) {
  if (std::ranges::count(symbol, '(') > std::ranges::count(symbol, ')')) return true;
  return std::ranges::count(symbol, '<') > std::ranges::count(symbol, '>') && !contains(symbol, "operator<");
}

bool starts_with_argument(std::string_view text) {
  const std::string_view name =
      take_while(text, [](char c) { return is_name_char(c) || is_one_of(c, "#@$."); });
  return !name.empty() && !name.ends_with("operator") && text.starts_with('=') && !text.starts_with("==");
}

bool starts_with_variable(std::string_view text) {
  std::string_view rest = text;
  take_while(rest, is_name_char);
  return rest.starts_with(" = ") || starts_with_argument(text);
}

size_t find_arguments(std::string_view text) {
  size_t at = text.find('(');
  while (at != npos && !starts_with_argument(trim(text.substr(at + 1)))) at = text.find('(', at + 1);
  return at;
}

std::vector<Variable> read_arguments(std::string_view text) {
  std::vector<Variable> arguments;
  while (starts_with_argument(text) && arguments.size() < limits::text_variables) {
    const size_t comma = find_outside_strings(text, 0, [&](size_t at, int depth) {
      return text[at] == ',' && depth <= 0 && starts_with_argument(trim(text.substr(at + 1)));
    });
    add_argument(text.substr(0, comma), arguments);
    text = comma == npos ? std::string_view() : trim(text.substr(comma + 1));
  }
  return arguments;
}

std::optional<uint64_t> take_offset(std::string_view& text) {
  const size_t plus = text.rfind('+');
  if (plus == npos) return std::nullopt;
  std::string_view digits = trim(text.substr(plus + 1));
  const auto offset = digits.starts_with("0x") ? take_address(digits) : take_number<uint64_t>(digits);
  if (!offset || !digits.empty()) return std::nullopt;
  text = trim(text.substr(0, plus));
  return offset;
}

}  // namespace unknot::transcript
