// Joins the lines that a debugger, a terminal or a mail program broke.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/transcript/line.h"

namespace unknot::transcript {

// The lines may be those of several processes. One that was joined to an earlier one is left empty.
void unwrap(std::vector<Line>& lines);

// Joins lines that are known to be one line, wrapped at `width`. There is at least one, and none is empty.
std::string unwrap_paragraph(std::span<const Line> lines, size_t width);

}  // namespace unknot::transcript
