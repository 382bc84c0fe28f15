// The life of `unknot run`. Its first thread serves the job's signals and stops, and never does slow work.
#pragma once

#include "cli/run/settings.h"
#include "core/commands/command.h"

namespace unknot {

// Gives the job's exit status, or ends this program by the signal that ended the job.
Result<ExitStatus> supervise(const RunSettings& settings, Console& console);

}  // namespace unknot
