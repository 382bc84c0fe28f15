// A Slurm job's nodes, and the way into its allocation.
#pragma once

#include "cli/remote/route.h"

namespace unknot {

struct SlurmJob {
  std::string
      id;  // As in SLURM_JOB_ID, which for a task of an array is not the "12_3" that people know it by.
  Words nodes;
};

// Asks squeue. An InterruptionGuard must be alive.
Result<SlurmJob> find_slurm_job(const std::string& id, Deadline deadline);

// A step for each node, because one step fails as a whole if one of its nodes is dead.
Route srun_route(const SlurmJob& job);

}  // namespace unknot
