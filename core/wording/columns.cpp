#include "core/wording/columns.h"

#include <algorithm>
#include <array>

#include "core/base/unicode.h"

namespace unknot {
namespace {

constexpr std::string_view ellipsis = "...";

struct Block {
  char32_t first;
  char32_t last;
  size_t width;
};

// The large blocks of combining marks and of East Asian wide characters. wcwidth would depend on the locale
// of the debugger that we run in.
constexpr auto blocks = std::to_array<Block>({
    {0x0300, 0x036F, 0},   {0x0483, 0x0489, 0},   {0x0591, 0x05BD, 0},   {0x064B, 0x065F, 0},
    {0x0941, 0x0948, 0},   {0x094D, 0x094D, 0},   {0x0E31, 0x0E31, 0},   {0x0E34, 0x0E3A, 0},
    {0x0E47, 0x0E4E, 0},   {0x1100, 0x115F, 2},   {0x1160, 0x11FF, 0},   {0x1AB0, 0x1AFF, 0},
    {0x1DC0, 0x1DFF, 0},   {0x200B, 0x200F, 0},   {0x20D0, 0x20FF, 0},   {0x2E80, 0x303E, 2},
    {0x3041, 0x3096, 2},   {0x3099, 0x309A, 0},   {0x309B, 0xA4CF, 2},   {0xAC00, 0xD7A3, 2},
    {0xF900, 0xFAFF, 2},   {0xFE00, 0xFE0F, 0},   {0xFE20, 0xFE2F, 0},   {0xFE30, 0xFE6F, 2},
    {0xFF01, 0xFF60, 2},   {0xFFE0, 0xFFE6, 2},   {0x1F300, 0x1F64F, 2}, {0x1F680, 0x1F6FF, 2},
    {0x1F900, 0x1FAFF, 2}, {0x20000, 0x3FFFD, 2},
});

// Nearly all text is, and then needs no decoding.
bool is_plain_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; });
}

std::string made_printable(std::string_view text) {
  return is_plain_ascii(text) ? std::string(text) : printable(text);
}

// Removes the first character of printable text.
size_t take_width(std::string_view& text) {
  const char32_t c = take_code_point(text).value_or('?');
  if (c < blocks.front().first) return 1;
  const auto* block = std::ranges::lower_bound(blocks, c, {}, &Block::last);
  return block != blocks.end() && block->first <= c ? block->width : 1;
}

size_t width_of_printable(std::string_view text) {
  if (is_plain_ascii(text)) return text.size();
  size_t width = 0;
  while (!text.empty()) width += take_width(text);
  return width;
}

std::string_view longest_prefix(std::string_view text, size_t width) {
  std::string_view rest = text;
  for (size_t used = 0; !rest.empty();) {
    const size_t length = text.size() - rest.size();
    used += take_width(rest);
    if (used > width) return text.substr(0, length);
  }
  return text;
}

}  // namespace

size_t display_width(std::string_view text) {
  return is_plain_ascii(text) ? text.size() : width_of_printable(printable(text));
}

std::string padded(std::string_view text, size_t width) {
  std::string safe = made_printable(text);
  return safe.append(width - std::min(width, width_of_printable(safe)), ' ');
}

std::string cut_end(std::string_view text, size_t width) {
  std::string safe = made_printable(text);
  if (safe.size() <= width || width_of_printable(safe) <= width) return safe;
  return std::string(longest_prefix(safe, width - std::min(width, ellipsis.size()))).append(ellipsis);
}

std::string cut_start(std::string_view text, size_t width) {
  std::string safe = made_printable(text);
  size_t left = width_of_printable(safe);
  if (left <= width) return safe;
  std::string_view rest = safe;
  while (!rest.empty() && left + ellipsis.size() > width) left -= take_width(rest);
  return std::string(ellipsis).append(rest);
}

std::vector<std::string> wrapped(std::string_view text, size_t width, size_t most) {
  std::vector<std::string> lines;
  while (!text.empty()) {
    const std::string_view paragraph = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(paragraph.size() + 1, text.size()));
    const std::string safe = printable(paragraph);
    for (std::string_view rest = safe; !rest.empty();) {
      if (lines.size() == most) {
        lines.back() = cut_end(lines.back() + " ...", width);
        return lines;
      }
      std::string_view line = longest_prefix(rest, std::max<size_t>(width, 2));
      const size_t space = line.size() < rest.size() ? rest.rfind(' ', line.size()) : rest.npos;
      const bool at_space = space != rest.npos && space > 0;
      if (at_space) line = line.substr(0, space);
      lines.emplace_back(line);
      rest.remove_prefix(line.size() + (at_space ? 1 : 0));
    }
  }
  return lines;
}

}  // namespace unknot
