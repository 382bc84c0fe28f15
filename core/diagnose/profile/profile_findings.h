// What a recording shows. Each needs the report's `profile`.
#pragma once

#include "core/reading/report.h"

namespace unknot {

// The ranks that the others wait for.
std::vector<Finding> find_slow_ranks(const Report& report);
// The functions that take the time: one finding for the ranks, and one for each other kind of process.
std::vector<Finding> find_hot_spots(const Report& report);

}  // namespace unknot
