// asyncio tasks that await each other.
#pragma once

#include <vector>

#include "core/reading/report.h"

namespace unknot {

std::vector<Finding> find_task_deadlocks(const Report& report);
// The cycle that a finding about tasks names, in the order in which they await each other. Empty if unknown.
std::vector<const Task*> task_cycle_of(const Report& report, const Finding& finding);

}  // namespace unknot
