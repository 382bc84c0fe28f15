// What the source of a Python function says about locks, where memory has no record.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "core/capture/source_files.h"

namespace unknot {

// A line that is neither blank nor a comment.
struct CodeLine {
  int number = 0;
  size_t indent = 0;
  std::string_view text;  // Without its indentation and comment.
};

// The lines after `def`, or all of a module. None unless the source is at hand, and still has line `current`.
std::vector<CodeLine> body_of(SourceFiles& sources, const python::Code& code, int current);

struct Acquisition {
  std::string_view lock;  // The expression before `.acquire()`.
  int line = 0;
};

// The acquire() calls that must have returned on the way to line `current`, and whose release() is still to
// come. A function that pairs the two uses a mutex; one that waits for a signal does not.
std::vector<Acquisition> open_acquisitions(std::span<const CodeLine> body, int current);

// Whether line `current` is in a loop, in a function that calls nothing but to wait, tell the time and log.
bool only_keeps_time(std::span<const CodeLine> body, int current);

}  // namespace unknot
