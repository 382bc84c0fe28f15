// Reading all the processes of a job on this machine, in rounds.
#pragma once

#include <vector>

#include "cli/job/process_table.h"
#include "cli/live_reader.h"
#include "core/commands/sampling.h"

namespace unknot {

// Each gets its rank or its role. One that cannot be read costs a warning, unless none can.
// The snapshot's `hosts` has this machine.
Result<Snapshot> read_local_job(const ProcessTable& table, const std::vector<ProcessId>& processes,
                                const LiveReader& reader, const SamplingPlan& plan);

}  // namespace unknot
