#include "core/transcript/line_reader.h"

#include <utility>

#include "core/base/scan.h"
#include "core/snapshot/limits.h"

namespace unknot::transcript {
namespace {

constexpr size_t chunk_bytes = 256 * limits::KiB;
constexpr size_t mail_width = 76;

// NUL does not count: a log that was truncated under its writer starts with a run of them.
bool looks_binary(std::string_view start) {
  const auto controls = std::ranges::count_if(
      start, [](char c) { return c > 0 && c < ' ' && !is_one_of(c, "\t\n\r\f\b\a\x1b"); });
  return static_cast<size_t>(controls) * 25 > start.size();
}

std::optional<char> escaped_byte(std::string_view digits) {
  digits = digits.substr(0, 2);
  const auto is_hex = [](char c) { return is_digit(c) || (c >= 'A' && c <= 'F'); };
  if (digits.size() != 2 || !std::ranges::all_of(digits, is_hex)) return std::nullopt;
  return static_cast<char>(*take_number(digits, 16));
}

// "C3=B6", after a "=".
bool starts_with_escaped_utf8(std::string_view text) {
  return text.size() >= 5 && text[2] == '=' && (escaped_byte(text).value_or(0) & 0xC0) == 0xC0 &&
         (escaped_byte(text.substr(3)).value_or(0) & 0xC0) == 0x80;
}

// A plain backtrace has "n=20" and lines that end in "=" too, so the whole chunk is weighed.
bool looks_quoted_printable(std::string_view chunk, bool so_far) {
  size_t signs = 0;
  size_t plain = 0;
  for (size_t at = chunk.find('='); at != npos; at = chunk.find('=', at + 1)) {
    const std::string_view rest = chunk.substr(at + 1);
    if (starts_with_any(rest, {"\n", "\r"})) {
      const size_t width = at - chunk.find_last_of("\r\n", at);
      if (width + 3 >= mail_width && width <= mail_width) ++signs;
    } else if (starts_with_any(rest, {"3D", "20\n", "20\r"}) || starts_with_escaped_utf8(rest)) {
      ++signs;
    } else if (escaped_byte(rest).value_or(' ') == ' ' && !rest.starts_with('=')) {
      ++plain;
    }
  }
  if (signs + plain == 0) return so_far;
  return signs > plain || (signs > 0 && contains(chunk, "ncoding: quoted-printable"));
}

// Appends the decoded line, and says whether it goes on in the next one.
bool append_unquoted(std::string& out, std::string_view line) {
  const size_t start = out.size();
  for (size_t at = 0; at < line.size(); ++at) {
    if (line[at] != '=') {
      out += line[at];
    } else if (at + 1 == line.size()) {
      return true;
    } else if (const auto byte = escaped_byte(line.substr(at + 1))) {
      out += *byte;
      at += 2;
    } else {  // This line was not encoded after all.
      out.replace(start, npos, line);
      break;
    }
  }
  return false;
}

}  // namespace

LineReader::LineReader(std::istream& source) : input_(source) { binary_ = refill() && looks_binary(unread_); }

bool LineReader::refill() {
  chunk_.resize(chunk_bytes);
  input_.read(chunk_.data(), chunk_bytes);
  unread_ = std::string_view(chunk_).substr(0, static_cast<size_t>(input_.gcount()));
  has_returns_ = contains(unread_, "\r");
  quoted_printable_ = looks_quoted_printable(unread_, quoted_printable_);
  return !unread_.empty();
}

// A lone CR ends a line too, as after a progress bar. CR CR LF, from two conversions, is one end.
std::optional<std::string_view> LineReader::next_physical() {
  long_line_.clear();
  bool cut = false;
  while (!unread_.empty() || refill()) {
    if (after_return_) {
      take_while(unread_, [](char c) { return c == '\r'; });
      after_return_ = unread_.empty();
      skip(unread_, "\n");
    }
    const std::string_view part = has_returns_
                                      ? take_while(unread_, [](char c) { return c != '\n' && c != '\r'; })
                                      : before(unread_, "\n");
    if (!has_returns_) unread_.remove_prefix(part.size());
    const bool ended = !unread_.empty();
    if (ended) {
      after_return_ = unread_.front() == '\r';
      unread_.remove_prefix(1);
      if (long_line_.empty()) return part;
    }
    const size_t room = limits::text_line_bytes - long_line_.size();
    if (part.size() > room && !std::exchange(cut, true)) ++overlong_lines_;
    long_line_ += part.substr(0, room);
    if (ended) return long_line_;
  }
  if (long_line_.empty()) return std::nullopt;
  return long_line_;
}

std::optional<std::string_view> LineReader::next() {
  auto line = next_physical();
  if (!line || !quoted_printable_ || !contains(*line, "=")) return line;
  std::string bytes;
  while (line && append_unquoted(bytes, *line) && bytes.size() < limits::text_line_bytes) {
    line = next_physical();
  }
  unquoted_.clear();
  append_repaired(unquoted_, bytes);
  return unquoted_;
}

}  // namespace unknot::transcript
