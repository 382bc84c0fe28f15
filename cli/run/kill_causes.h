// Tells a SIGKILL that is news from one that only clears up, and whether the OOM killer sent it. The kernel
// does not say who sent a SIGKILL.
#pragma once

#include <map>
#include <unordered_map>

#include "cli/run/settings.h"
#include "core/snapshot/signal.h"
#include "system/memory_cgroup.h"
#include "system/proc_files.h"

namespace unknot {

class KillCauses {
 public:
  KillCauses();

  // The tracer tells of each of these as it happens.
  void note_signal(ThreadId thread, int signal);
  void note_failure(ProcessId process);
  void note_end(ProcessId process);

  // The cgroup also counts the kills of processes that are not the job's. Call it by `next_count`.
  void forget_old_oom_kills(ProcessId job);
  Moment next_count() const { return next_count_; }

  // Nothing if it was to be expected: the process or its parent was asked to end shortly before, or one
  // beside it has just failed. The process must still have its memory.
  std::optional<Kill> unexpected_kill(ProcessId process, ThreadId thread);

 private:
  bool is_expected(ProcessId process) const;

  ProcFiles files_;
  // The times are in seconds since 1970.
  std::unordered_map<ProcessId, double> asked_to_end_;
  std::unordered_map<ProcessId, double> last_failed_child_;
  double last_failure_ = 0;
  std::map<std::string, int64_t> known_oom_kills_;  // By cgroup.
  std::optional<MemoryCgroup> last_count_;
  Moment next_count_;
};

}  // namespace unknot
