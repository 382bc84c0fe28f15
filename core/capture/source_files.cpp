#include "core/capture/source_files.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/capture/limits.h"

namespace unknot {
namespace {

std::vector<std::string_view> split_lines(std::string_view text) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    if (line.ends_with('\r')) line.remove_suffix(1);
    lines.push_back(line);
  }
  return lines;
}

std::string_view first_word(std::string_view& line) {
  line.remove_prefix(std::min(line.find_first_not_of(" \t\f"), line.size()));
  const std::string_view word = line.substr(0, line.find_first_of(" \t([:"));
  line.remove_prefix(word.size());
  return word;
}

bool defines(std::string_view line, Text name) {
  std::string_view keyword = first_word(line);
  if (keyword == "async") keyword = first_word(line);
  return (keyword == "def" || keyword == "class") && first_word(line) == name.view();
}

// Whether the text shows that `code` was not compiled from it. Generated code borrows files that never
// defined it, so a definition counts as moved only if it is elsewhere.
bool contradicts(std::span<const std::string_view> lines, const python::Code& code, int number) {
  const auto text_of = [&](int wanted) {
    return wanted >= 1 && wanted <= std::ssize(lines) ? lines[static_cast<size_t>(wanted) - 1] : "";
  };
  if (!code.file.view().ends_with(".py")) return false;
  std::string_view current = text_of(number);
  const bool is_blank = current.find_first_not_of(" \t\f") == std::string_view::npos;
  // A module that has not begun to run is at its first line, whatever that holds.
  if (number > 1 && (is_blank || first_word(current).starts_with('#'))) return true;
  std::string_view first = text_of(code.first_line);
  if (defines(first, code.name) || first_word(first).starts_with('@')) return false;
  return std::ranges::any_of(lines, [&](std::string_view line) { return defines(line, code.name); });
}

}  // namespace

SourceFiles::File& SourceFiles::file_at(Text path) {
  const auto [known, is_new] = files_.try_emplace(path);
  File& file = known->second;
  // Names such as <string> and <frozen runpy> are no files.
  if (!is_new || path.empty() || path.view().starts_with('<')) return file;
  auto content = system_.read_file(process_, path.view(), limits::source_file_bytes);
  const FileAge age = system_.file_age(process_, path.view());
  if (!content && age != FileAge::unknown) withheld_.push_back(path);
  if (!content) return file;
  file.age = age;
  file.content = *std::move(content);
  file.lines = split_lines(file.content);
  return file;
}

std::optional<std::string_view> SourceFiles::line(Text path, int number) {
  const File& file = file_at(path);
  if (number < 1 || static_cast<size_t>(number) > file.lines.size()) return std::nullopt;
  return file.lines[static_cast<size_t>(number) - 1].substr(0, limits::source_line_length);
}

bool SourceFiles::has_changed(const python::Code& code, int number) {
  File& file = file_at(code.file);
  if (file.age == FileAge::touched && contradicts(file.lines, code, number)) file.age = FileAge::newer;
  return file.age == FileAge::newer;
}

void SourceFiles::add_warnings(std::vector<std::string>& warnings) const {
  if (withheld_.empty()) return;
  const size_t others = withheld_.size() - 1;
  warnings.push_back(fmt::format(
      "no lines are shown from {}{}: a source must be a plain file of at most {} MiB that the process's own "
      "user may read",
      withheld_.front().view(), others > 0 ? fmt::format(" and {} more", others) : "",
      limits::source_file_bytes / limits::MiB));
}

}  // namespace unknot
