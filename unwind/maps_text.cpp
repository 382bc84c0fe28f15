#include "unwind/maps_text.h"

#include <algorithm>

#include "system/proc_files.h"
#include "unwind/limits.h"

namespace unknot {
namespace {

// The kernel escapes line breaks, and nothing else.
std::string path_in(std::string_view rest) {
  constexpr std::string_view line_break = "\\012";
  std::string path(rest.substr(std::min(rest.size(), rest.find_first_not_of(' '))));
  for (size_t at = 0; (at = path.find(line_break, at)) != std::string::npos;) {
    path.erase(at + 1, line_break.size() - 1);
    path[at] = '\n';
  }
  return path;
}

std::optional<Mapping> parse_mapping(std::string_view line) {
  const std::string_view range = take_field(line);
  const std::string_view access = take_field(line);
  const auto offset = parse_number<uint64_t>(take_field(line), 16);
  const std::string_view device = take_field(line);
  const std::string_view inode = take_field(line);
  const size_t dash = range.find('-');
  const auto begin = parse_number<uint64_t>(range.substr(0, dash), 16);
  const auto end = parse_number<uint64_t>(range.substr(dash + 1), 16);
  if (!begin || !end || !offset || inode.empty() || *begin >= *end) return std::nullopt;
  return Mapping{.range = {Address(*begin), Address(*end)},
                 .offset = *offset,
                 .executable = access.find('x') != std::string_view::npos,
                 .path = path_in(line),
                 .identity = std::string(device.begin(), inode.end())};
}

}  // namespace

std::vector<Mapping> parse_maps(std::string_view text) {
  std::vector<Mapping> mappings;
  while (!text.empty() && mappings.size() < limits::mappings) {
    if (auto mapping = parse_mapping(take_line(text))) mappings.push_back(*std::move(mapping));
  }
  return mappings;
}

}  // namespace unknot
