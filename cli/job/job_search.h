// Finding the processes of a job on this machine, from one of them or from none.
#pragma once

#include <string_view>
#include <vector>

#include "cli/job/process_table.h"

namespace unknot {

struct FoundJob {
  std::vector<ProcessId> processes;  // The launcher first, if there is one.
  size_t ranks = 0;                  // As far as variables tell.
};

// `member` is the launcher, a rank, a worker, or a plain script.
FoundJob job_around(const ProcessTable& table, ProcessId member);

// Processes that run the same program as `rank`, and were given no rank by their variables.
std::vector<ProcessId> lookalikes(const ProcessTable& table, ProcessId rank);

// Those that the user most likely means: distributed jobs if there are any, else scripts with workers.
// With an `id`, only jobs that have this name from Slurm or torchrun.
std::vector<FoundJob> likely_jobs(const ProcessTable& table, std::string_view id);

}  // namespace unknot
