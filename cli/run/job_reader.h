// Finds and reads the processes that descend from this `unknot run`.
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
      : settings_(settings), witness_(witness), tracer_(tracer), modules_(settings.search) {}

  // The living ones.
  std::vector<ProcessId> processes() const { return processes_in(ProcessTable()); }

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
  Tracer& tracer_;
  ModuleCache modules_;
  Moment modules_since_ = SteadyClock::now();
};

}  // namespace unknot
