// Which frames of a stack a view shows, and the lines that stand for the others.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/reading/stack_reading.h"
#include "core/report/view.h"

namespace unknot {

struct OutlineRow {
  enum class Kind : uint8_t { frame, fold, recursion };

  Kind kind = Kind::frame;
  size_t frame = 0;  // Its index in the whole stack.
  size_t count = 1;  // How many frames the row stands for.
  std::string note;  // What it says of them, unless it is a frame.
};

using Outline = std::vector<OutlineRow>;

Outline outline_stack(std::span<const Frame> frames, const StackReading& reading, const View& view);

}  // namespace unknot
