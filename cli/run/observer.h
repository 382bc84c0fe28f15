// `unknot watch`: looks for stalls in a process that something else has started.
#pragma once

#include "cli/run/settings.h"
#include "core/commands/command.h"

namespace unknot {

// Returns when `settings.watched` has ended. For `is_helper`, see helper_link.h.
Result<ExitStatus> observe(const RunSettings& settings, bool is_helper, Console& console);

}  // namespace unknot
