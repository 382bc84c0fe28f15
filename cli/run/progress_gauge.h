// Takes the looks from which core judges whether the job makes progress.
#pragma once

#include <unordered_map>

#include "cli/run/job_reader.h"
#include "core/diagnose/stall/look_history.h"
#include "core/diagnose/stall/progress_history.h"
#include "system/proc_files.h"

namespace unknot {

class ProgressGauge {
 public:
  ProgressGauge(JobReader& reader, const Rules& rules) : reader_(reader), rules_(rules) {}

  // Looks at the job, and says whether it has made progress since the last look.
  bool shows_progress();
  // Why the last look does not show that the job stands still. Empty if it does.
  const std::string& doubt() const { return doubt_; }
  const LookHistory& looks() const { return looks_; }
  // Our stops wake threads, which must not count as the job's doing.
  void overlook_stops();

 private:
  JobReader& reader_;
  const Rules& rules_;
  ProcFiles files_;
  std::unordered_map<ProcessId, ProcessCounters> counters_;
  ProgressHistory history_;
  LookHistory looks_;
  std::string doubt_;
};

}  // namespace unknot
