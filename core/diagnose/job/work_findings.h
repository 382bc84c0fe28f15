// A job's faults where each group's unfinished works are known, as from dumps and a watchdog's lines.
#pragma once

#include <vector>

#include "core/reading/report.h"

namespace unknot {

// Empty if the works add nothing to the threads, or to the findings so far.
std::vector<Finding> find_work_faults(const Report& report);

// Each rank's watchdog throws for the same timeout, which the job's finding has explained.
void drop_watchdog_echoes(Report& report);

}  // namespace unknot
