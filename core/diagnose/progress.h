// What the later samples show of a thread: whether it gets anywhere.
#pragma once

#include "core/reading/report.h"

namespace unknot {

// A thread that uses more of a CPU is busy. Waking up to wait again takes less.
inline constexpr double busy_cpu_share = 0.03;

struct Progress {
  double seconds = 0;         // From the first sample to the last that has the thread.
  double cpu_seconds = 0;     // In that time.
  bool computes = false;      // It used more CPU than waking up to wait again takes.
  bool moves = false;         // Its stack changed, other than inside of one wait.
  bool changes_wait = false;  // It stopped waiting, or its lock has another owner.
  bool ends = false;
  bool always_runnable = false;
  size_t steady_frame = 0;  // The innermost call that every sample has.

  bool any() const { return computes || moves || changes_wait || ends; }
};

// Nothing if the process has a single sample.
std::optional<Progress> progress_of(const Report& report, ThreadRef ref);

// Whether a later sample shows that a hang which was only inferred is none.
bool is_contradicted(const Report& report, const Finding& finding);

}  // namespace unknot
