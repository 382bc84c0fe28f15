// Where a process's threads were over a stretch of time. Its size follows the distinct stacks, not the time.
#pragma once

#include <optional>
#include <vector>

#include "core/snapshot/stack.h"
#include "core/snapshot/wait.h"

namespace unknot {

inline constexpr int no_stack = -1;

// What all the samples of one count have in common.
struct SampledState {
  int stack = no_stack;  // A node of the profile's tree.
  bool running = false;  // On a CPU, or waiting for one.
  bool collecting_garbage = false;
  std::optional<WaitKind> wait;
  Text name;  // Of what it waits for.
  std::optional<Address> lock;
  std::optional<ThreadId> holder;

  bool operator==(const SampledState&) const = default;
};

struct ProfileCount {
  SampledState state;
  int64_t samples = 0;
  int64_t sleeps = 0;  // How many different sleeps those samples fell into.
};

struct ProfiledThread {
  ThreadId tid = 0;  // 0 stands for all the threads past the limit.
  Text name;
  double cpu_seconds = 0;
  std::optional<double> last_moved;  // In seconds since 1970. Only in a history.
  std::vector<ProfileCount> counts;
};

struct Profile {
  bool is_history = false;  // It is made of the looks that `unknot run` took before a report.
  double rate = 0;          // The rounds per second that were asked for.
  double seconds = 0;
  int64_t rounds = 0;                  // Each has one sample of each thread.
  int64_t missed = 0;                  // Of those rounds. The samples before them were counted again.
  int64_t torn = 0;                    // Samples that were dropped.
  std::optional<int64_t> collectives;  // That the process waited for in this time, by its counters.
  Stack frames;                        // A table, in no order.
  // The tree of stacks. Each node has a frame, and the earlier node that stands for its callers.
  std::vector<int> node_frames;
  std::vector<int> node_callers;
  std::vector<ProfiledThread> threads;

  double seconds_per_sample() const { return rounds > 0 ? seconds / static_cast<double>(rounds) : 0; }
  // Innermost first.
  std::vector<const Frame*> frames_of(int stack) const;
  // Whether all its numbers are in range, and within the limits. Nothing else checks them.
  bool is_sound() const;
};

}  // namespace unknot
