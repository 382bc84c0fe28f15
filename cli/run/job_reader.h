// Finds and reads the processes that descend from this `unknot run`, or from the one that is watched.
#pragma once

#include <functional>
#include <span>

#include "cli/job/process_table.h"
#include "cli/run/tracer.h"
#include "unwind/live/live_target.h"

namespace unknot {

class JobReader {
 public:
  JobReader(const RunSettings& settings, ProcessId witness, Tracer& tracer)
      : settings_(settings), witness_(witness), tracer_(tracer), modules_(settings.search) {
    if (settings.watched) roots_ = {*settings.watched};
  }

  // The living ones.
  std::vector<ProcessId> processes() const { return processes_in(ProcessTable()); }

  // The same, and each stays in the job when its parent ends. Ids are reused, so call it often or never.
  std::vector<ProcessId> processes_with_orphans();

  // One sample with variables, which is never shown. It lacks the processes that cannot be read.
  Snapshot read_with_variables(std::span<const ProcessId> processes,
                               const std::function<bool(ProcessId)>& may_stop);
  // Several samples of the whole job.
  Result<Snapshot> read_job();
  Result<Snapshot> read_crashed(ProcessId process);

 private:
  std::vector<ProcessId> processes_in(const ProcessTable& table) const;
  Result<Snapshot> read_alone(ProcessId process, Stopping stopping, CaptureOptions options);
  void forget_old_modules();

  const RunSettings& settings_;
  ProcessId witness_;
  std::vector<ProcessId> roots_;  // Only for a watched process, whose orphans do not come to us.
  Tracer& tracer_;
  ModuleCache modules_;
  Moment modules_since_ = SteadyClock::now();
};

}  // namespace unknot
