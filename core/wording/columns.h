// Measuring and fitting text in a terminal's columns. Each result is printable.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace unknot {

// The columns that `text` takes once it is printable.
size_t display_width(std::string_view text);

std::string padded(std::string_view text, size_t width);
// Text that is too wide loses one of its ends to "...".
std::string cut_end(std::string_view text, size_t width);
std::string cut_start(std::string_view text, size_t width);
// Breaks at line ends, and at spaces where it can. What needs more than `most` lines is cut off.
std::vector<std::string> wrapped(std::string_view text, size_t width, size_t most);

}  // namespace unknot
