// Starts the job with all that unknot itself was started with, and ends unknot as the job ended.
#pragma once

#include <csignal>

#include "cli/run/settings.h"
#include "core/commands/command.h"
#include "system/descriptor.h"

namespace unknot {

struct GatedJob {
  ProcessId pid = 0;
  Descriptor gate;  // The command runs once this is closed, by unknot's death too.
};

// Leaves every signal blocked in this program, which must not have other threads yet. It also gives up its
// own copies of all descriptors but standard error: a pipe must end when the job closes it.
Result<GatedJob> start_job(const RunSettings& settings);

// Does not return if a signal ended the job.
ExitStatus end_like(const siginfo_t& job_end);

// Lets the signal's default action befall this program.
void suffer(int signal);

}  // namespace unknot
