// What holds a distributed job up, or that nothing does.
#pragma once

#include <vector>

#include "core/reading/report.h"

namespace unknot {

std::vector<Finding> find_job_faults(const Report& report);

// Whether ranks wait for others in every sample so far, as they also do during one slow step.
bool job_stands_still(const Report& report);
// Whether its counters advance between the samples, and nothing is at fault.
bool job_advances(const Report& report);

}  // namespace unknot
