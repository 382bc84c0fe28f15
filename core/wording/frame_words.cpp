#include "core/wording/frame_words.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/file.h"

namespace unknot {
namespace {

// A package's files are known by their path from the package on: every one has an __init__.py.
std::string_view short_path(const Frame& frame) {
  const std::string_view path = frame.file.view();
  if (frame.kind == FrameKind::native) return base_name(path);
  for (const std::string_view root : {"-packages", "/lib/python", "/lib64/python"}) {
    const size_t slash = path.find('/', std::min(path.rfind(root), path.size()) + root.size());
    if (slash != path.npos) return path.substr(slash + 1);
  }
  return path.starts_with('/') ? base_name(path) : path;
}

std::string with_line(std::string_view path, const Frame& frame) {
  return frame.line > 0 ? fmt::format("{}:{}", path, frame.line) : std::string(path);
}

std::string module_with_offset(const Frame& frame) {
  if (frame.module.empty() || !frame.module_offset) return frame.module.str();
  return fmt::format("{}+{:#x}", frame.module.view(), *frame.module_offset);
}

}  // namespace

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : noun.ends_with('s') ? "es" : "s");
}

std::string capitalised(std::string text) {
  if (!text.empty() && text.front() >= 'a' && text.front() <= 'z') text.front() -= 'a' - 'A';
  return text;
}

std::string listed(std::span<const std::string> items) {
  std::string text;
  for (size_t i = 0; i < items.size(); ++i)
    text.append(i == 0 ? "" : i + 1 < items.size() ? ", " : " and ").append(items[i]);
  return text;
}

void append_clause(std::string& text, std::string_view clause) {
  if (!clause.empty()) text.append(text.empty() ? "" : ", ").append(clause);
}

std::string number_ranges(std::vector<int64_t> numbers) {
  std::ranges::sort(numbers);
  numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
  std::string text;
  for (size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] - 1 == numbers[last]) ++last;
    append_clause(text, std::to_string(numbers[first]));
    if (last > first) text += fmt::format("-{}", numbers[last]);
  }
  return text;
}

std::string_view frame_name(const Frame& frame) {
  if (frame.signal_trampoline) return "<signal handler called>";
  for (const Text name : {frame.qualname, frame.function, frame.symbol}) {
    if (!name.empty()) return name.view();
  }
  return "??";
}

std::string_view unqualified_name(const Frame& frame) {
  const std::string_view name = frame_name(frame);
  const size_t scope = name.rfind("::", name.find("::{") - 1);
  return scope == name.npos ? name : name.substr(scope + 2);
}

std::string short_location(const Frame& frame, const FrameRole& role) {
  if (!frame.file.empty() && (!role.system || frame.module.empty()))
    return with_line(short_path(frame), frame);
  return frame.function.empty() ? module_with_offset(frame) : frame.module.str();
}

std::string source_text(const Frame& frame) {
  if (!frame.source_changed) return frame.source.str();
  return "(file changed since the start)" + (frame.source.empty() ? "" : " " + frame.source.str());
}

std::string full_location(const Frame& frame) {
  if (frame.file.empty()) return module_with_offset(frame);
  return with_line(frame.file.view(), frame) +
         (frame.module.empty() ? "" : " in " + module_with_offset(frame));
}

}  // namespace unknot
