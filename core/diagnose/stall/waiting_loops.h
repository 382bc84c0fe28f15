// Loops that only wait, told by their bytecode. A loop that is not fully known is taken to do work.
#pragma once

#include <map>
#include <tuple>

#include "core/reading/report.h"

namespace unknot {

class WaitingLoops {
 public:
  WaitingLoops(const Process& process, const Rules& rules);

  // Whether the innermost loop around these frames assigns nothing and acts on nothing, as `while not done:
  // pass`.
  bool is_empty_loop(std::span<const Frame> frames) const;
  // Whether that loop calls only inert functions and writes nothing, whatever it assigns.
  bool is_polling_loop(std::span<const Frame> frames) const;
  // The frame's variables, and the counters that its loop keeps elsewhere, whose changes would be progress.
  std::vector<Variable> signs_of_progress(const Frame& frame, bool in_user_code) const;

 private:
  // Frames at one place have a loop each, if they call different objects or have different counters.
  std::span<const PythonLoop* const> loops_at(const Frame& frame) const;
  std::span<const PythonLoop* const> innermost_loops(std::span<const Frame> frames) const;
  bool only_waits(const PythonLoop& loop) const;

  const Rules& rules_;
  std::map<std::tuple<std::string_view, std::string_view, int>, std::vector<const PythonLoop*>> by_place_;
};

// Whether the thread waits without sleeping, in a library's spin loop.
bool spins_in_library(const Report& report, ThreadRef ref);

}  // namespace unknot
