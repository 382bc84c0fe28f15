// Processes that SIGKILL ended while `unknot run` watched them.
#pragma once

#include "core/reading/report.h"

namespace unknot {

std::vector<Finding> find_kills(const Report& report);

// Names the processes that died earlier in the evidence of the main finding.
void add_deaths(Report& report);

}  // namespace unknot
