#include "core/snapshot/json_writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ostream>

#include "core/base/unicode.h"
#include "core/base/units.h"

namespace unknot {
namespace {

constexpr size_t flush_size = 64 * limits::KiB;

bool is_plain(char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; }

void append_escaped(std::string& out, std::string_view& text) {
  const std::string_view before = text;
  const std::optional<char32_t> code_point = take_code_point(text);
  const std::string_view bytes = before.substr(0, before.size() - text.size());
  if (!code_point) {
    out.append("\\").append(printable(bytes));
  } else if (bytes == "\"" || bytes == "\\") {
    out.append("\\").append(bytes);
  } else if (printable(bytes) != bytes) {
    out += fmt::format("\\u{:04x}", static_cast<uint32_t>(*code_point));
  } else {
    out += bytes;
  }
}

}  // namespace

void JsonWriter::separate() {
  if (wants_comma_) buffer_ += ',';
  if (wants_line_) {
    buffer_ += '\n';
    buffer_.append(depth_, ' ');
  } else if (wants_comma_) {
    buffer_ += ' ';
  }
  wants_comma_ = true;
  wants_line_ = false;
}

void JsonWriter::literal(std::string_view text) {
  separate();
  buffer_ += text;
}

void JsonWriter::open(char bracket) {
  separate();
  buffer_ += bracket;
  ++depth_;
  wants_comma_ = false;
}

void JsonWriter::close(char bracket) {
  buffer_ += bracket;
  wants_comma_ = true;
  if (--depth_ == 0) buffer_ += '\n';
  if (depth_ > 0 && buffer_.size() < flush_size) return;
  out_ << buffer_;
  buffer_.clear();
}

void JsonWriter::key(std::string_view name) {
  string(name);
  buffer_ += ": ";
  wants_comma_ = false;
}

void JsonWriter::string(std::string_view text) {
  separate();
  buffer_ += '"';
  while (!text.empty()) {
    const auto plain = static_cast<size_t>(
        std::ranges::find_if_not(text, [](char c) { return is_plain(c); }) - text.begin());
    buffer_ += text.substr(0, plain);
    text.remove_prefix(plain);
    if (!text.empty()) append_escaped(buffer_, text);
  }
  buffer_ += '"';
}

void JsonWriter::integer(int64_t number) { literal(std::to_string(number)); }

void JsonWriter::real(double number) { literal(std::isfinite(number) ? fmt::format("{}", number) : "null"); }

void JsonWriter::hexadecimal(uint64_t number) { literal(fmt::format("\"{:#x}\"", number)); }

}  // namespace unknot
