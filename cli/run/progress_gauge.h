// Judges from one look to the next whether the job gets on. docs/run.md states the rule.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "cli/run/job_reader.h"
#include "cli/run/thread_counters.h"
#include "core/reading/report.h"

namespace unknot {

class ProgressGauge {
 public:
  ProgressGauge(JobReader& reader, const Rules& rules) : reader_(reader), rules_(rules) {}

  // Looks at the job, and says whether it has got on since the last look.
  bool shows_progress();
  // After a report, whose stops have woken every thread.
  void overlook_stops();

 private:
  // A wait goes round a few states, and so soon shows no new one. It holds hashes.
  class Seen {
   public:
    bool is_new(size_t state);
    // The first value under a key is no change.
    bool changes(size_t key, size_t value);

   private:
    std::unordered_set<size_t> states_;
  };
  struct ThreadHistory {
    Seen states;
    bool worked = false;
    bool awaited_input = false;
  };
  struct ProcessHistory {
    ProcessCounters counters;
    std::optional<int64_t> collectives;
    size_t tasks = 0;
    Seen states;
    std::unordered_map<ThreadId, ThreadHistory> threads;
  };
  struct ThreadLook;
  using Counters = std::unordered_map<ProcessId, ProcessCounters>;

  Snapshot look_at_stacks(const Counters& now);
  bool collectives_advance(const Report& report);
  bool process_gets_on(const Report& report, size_t index, const ProcessCounters& now);
  bool tasks_get_on(const std::vector<Task>& tasks, ProcessHistory& history) const;
  static bool computes(const ThreadLook& look, ThreadHistory& history);
  static bool gets_input(const ThreadLook& look, ThreadHistory& history);
  static bool reaches_new_state(const ThreadLook& look, ThreadHistory& history);

  JobReader& reader_;
  const Rules& rules_;
  ProcFiles files_;
  Seen commands_;
  std::unordered_map<ProcessId, ProcessHistory> histories_;
};

}  // namespace unknot
