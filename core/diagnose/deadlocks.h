// The findings `deadlock` and `abandoned-lock`, from the knots of the wait graph.
#pragma once

#include <vector>

#include "core/reading/report.h"

namespace unknot {

std::vector<Finding> find_deadlocks(const Report& report);

}  // namespace unknot
