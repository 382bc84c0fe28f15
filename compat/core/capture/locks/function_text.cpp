#include "core/capture/locks/function_text.h"

#include <algorithm>
#include <cstdint>
#include <string>

namespace unknot {
namespace {

constexpr size_t npos = std::string_view::npos;

// Keywords too, since a bracket may follow them.
constexpr std::string_view harmless_calls[] = {
    "sleep", "wait",  "is_set", "time",    "monotonic", "perf_counter", "now",    "strftime", "getpid",
    "print", "debug", "info",   "warning", "touch",     "utime",        "format", "len",      "int",
    "str",   "round", "while",  "if",      "not",       "and",          "or"};

bool is_in_name(char c) {
  return c == '_' || (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
         static_cast<uint8_t>(c) >= 0x80;
}

std::string_view trimmed_end(std::string_view text) {
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

// A hash after a quote may be part of a string.
std::string_view without_comment(std::string_view text) {
  const size_t mark = text.find_first_of("#'\"");
  return trimmed_end(mark != npos && text[mark] == '#' ? text.substr(0, mark) : text);
}

bool starts_loop(const CodeLine& line) {
  return line.text.starts_with("while ") || line.text.starts_with("for ");
}

// Whether the line may give a part of `expression`, such as `node` in `node.lock`, another value.
bool rebinds(const CodeLine& line, std::string_view expression) {
  const bool is_loop = line.text.starts_with("for ");
  const size_t end = is_loop ? line.text.find(" in ") : line.text.find('=');
  if (end == npos) return false;
  std::string_view targets = line.text.substr(0, end);
  while (!targets.empty()) {
    const size_t length = std::min(targets.find_first_of(" ,()+-"), targets.size());
    const std::string_view target = targets.substr(0, length);
    targets.remove_prefix(std::min(length + 1, targets.size()));
    for (size_t at = target.empty() ? npos : expression.find(target); at != npos;
         at = expression.find(target, at + 1)) {
      const size_t after = at + target.size();
      const bool starts = at == 0 || expression[at - 1] == '[';
      if (starts && (after == expression.size() || !is_in_name(expression[after]))) return true;
    }
  }
  return false;
}

// The expression in `LOCK.acquire()` as a whole statement, which cannot have failed.
std::string_view acquired_by(const CodeLine& line) {
  for (const std::string_view call : {".acquire()", ".acquire(True)", ".acquire(blocking=True)"}) {
    if (!line.text.ends_with(call)) continue;
    const std::string_view lock = line.text.substr(0, line.text.size() - call.size());
    if (lock.find_first_of(" (=") == npos) return lock;
  }
  return {};
}

// `rest` starts with the line that acquires.
bool is_open(std::span<const CodeLine> rest, std::string_view lock, int current) {
  const std::string release = std::string(lock) + ".release()";
  const size_t block = rest.front().indent;
  size_t loop = npos;  // The indentation of the outermost loop that the line is in, and the acquire() is not.
  for (const CodeLine& line : rest.subspan(1)) {
    if (loop != npos && line.indent <= loop) loop = npos;
    // In such a loop it may have run in an earlier round.
    if (line.text == release) return line.number > current && loop == npos;
    if (line.number > current) {
      if (loop != npos && rebinds(line, lock)) return false;
      continue;
    }
    if (line.indent < block || (line.number < current && rebinds(line, lock))) return false;
    if (loop == npos && starts_loop(line)) loop = line.indent;
  }
  return false;
}

bool calls_nothing_else(const CodeLine& line) {
  if (line.text.starts_with("with ") || line.text.starts_with("for ")) return false;
  for (size_t bracket = line.text.find('('); bracket != npos; bracket = line.text.find('(', bracket + 1)) {
    const std::string_view before = trimmed_end(line.text.substr(0, bracket));
    if (before.ends_with(')') || before.ends_with(']')) return false;
    size_t start = before.size();
    while (start > 0 && is_in_name(before[start - 1])) --start;
    if (before.ends_with("stdout.flush") || before.ends_with("stderr.flush")) continue;
    // Its own methods may do anything, whatever they are called.
    if (before.substr(0, start).ends_with("self.")) return false;
    if (start < before.size() && std::ranges::count(harmless_calls, before.substr(start)) == 0) return false;
  }
  return true;
}

}  // namespace

std::vector<CodeLine> body_of(SourceFiles& sources, const python::Code& code, int current) {
  if (sources.has_changed(code, current)) return {};
  const bool is_module = code.name == "<module>";
  size_t definition = npos;  // The indentation of `def`.
  std::vector<CodeLine> body;
  for (int number = std::max(code.first_line, 1); const auto whole = sources.line(code.file, number);
       ++number) {
    const size_t indent = whole->find_first_not_of(" \t");
    const CodeLine line{number, indent, indent == npos ? "" : without_comment(whole->substr(indent))};
    if (line.text.empty()) continue;
    if (is_module || (definition != npos && indent > definition)) {
      body.push_back(line);
    } else if (definition != npos) {
      if (!line.text.starts_with(')')) break;
    } else if (line.text.starts_with("def ") || line.text.starts_with("async def ")) {
      definition = indent;
    } else if (!line.text.starts_with('@')) {
      break;
    }
  }
  if (std::ranges::count(body, current, &CodeLine::number) == 0) body.clear();
  return body;
}

std::vector<Acquisition> open_acquisitions(std::span<const CodeLine> body, int current) {
  std::vector<Acquisition> open;
  for (size_t i = 0; i < body.size() && body[i].number < current; ++i) {
    const std::string_view lock = acquired_by(body[i]);
    if (!lock.empty() && is_open(body.subspan(i), lock, current)) open.push_back({lock, body[i].number});
  }
  return open;
}

bool only_keeps_time(std::span<const CodeLine> body, int current) {
  size_t loop = npos;
  for (const CodeLine& line : body) {
    if (line.number > current) break;
    if (loop != npos && line.indent <= loop) loop = npos;
    if (loop == npos && line.text.starts_with("while ")) loop = line.indent;
  }
  return loop != npos && std::ranges::all_of(body, calls_nothing_else);
}

}  // namespace unknot
