// A script that waits for a batch, explained by what its workers do. A job's ranks have findings of their
// own.
#pragma once

#include <vector>

#include "core/reading/report.h"

namespace unknot {

std::vector<Finding> find_waits_for_data(const Report& report);

}  // namespace unknot
