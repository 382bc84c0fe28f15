// A later look at a live process, as it differs from the threads that the snapshot holds in full.
#pragma once

#include <optional>
#include <vector>

#include "core/base/address.h"

namespace unknot {

struct ThreadSample {
  ThreadId tid = 0;
  char state = '?';  // As in KernelState.
  std::optional<double> cpu_seconds;
  int frames = 0;
  // How many frames, from the outermost on, are where they were.
  int same_places = 0;
  // One more, if the next frame runs the same function at another place.
  int same_calls = 0;
  bool same_wait = false;  // It waits for the same thing from the same owners, or again for nothing.

  bool operator==(const ThreadSample&) const = default;
};

struct Sample {
  double time = 0;                     // As in Process.
  std::vector<ThreadSample> threads;   // By tid. None if the process has exited.
  std::optional<int64_t> collectives;  // The sum of all the counters of its process groups.

  std::vector<Address> moved_tasks;  // Of those that awaited a lock, a task or one of the process's futures.
  // Whether a collective, a send or a receive has ended since the first look. Nothing without counters.
  std::optional<bool> works_ended;
  std::vector<int> still_groups;  // If one has: the indices of the process groups in which none has.
  std::optional<int64_t> main_thread_sleeps;  // As in Process.
  bool python_ran = false;                    // Its `python_state` has changed.

  bool operator==(const Sample&) const = default;
};

}  // namespace unknot
