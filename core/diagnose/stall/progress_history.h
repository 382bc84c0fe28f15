// Judges from one look to the next whether a job makes progress. docs/run.md states the rule.
#pragma once

#include <unordered_set>

#include "core/diagnose/stall/job_look.h"

namespace unknot {

// A wait goes round a few states, and so soon shows no new one. It holds hashes.
class SeenStates {
 public:
  bool is_new(size_t state);
  // The first value under a key is no change.
  bool changes(size_t key, size_t value);

 private:
  std::unordered_set<size_t> states_;
};

// What the earlier looks have shown.
struct ProgressHistory {
  struct OfThread {
    SeenStates states;
    bool worked = false;
    bool had_turn = false;  // It was seen waiting for the GIL, and has been busy ever since.
    bool awaited_input = false;
  };
  struct OfProcess {
    std::optional<size_t> ended_works;  // Their hash.
    size_t tasks = 0;
    SeenStates states;
    std::unordered_map<ThreadId, OfThread> threads;
  };

  SeenStates commands;
  std::unordered_map<ProcessId, OfProcess> processes;
};

struct ProgressVerdict {
  bool makes_progress = false;
  ProgressHistory history;  // For the next look.
  std::string doubt;        // Without progress: why the job may be working all the same, if it may.
};

ProgressVerdict judge_progress(ProgressHistory earlier, const JobLook& look, const Rules& rules);

// Whether the report's main finding is a fault that holds up a main thread or a rank.
bool shows_standstill(const Report& report);

bool has_busy_thread(const ProcessLook& look);

}  // namespace unknot
