// `exception`: one that is being built or thrown, or that ended a thread or the process.
#pragma once

#include "core/reading/report.h"

namespace unknot {

std::vector<Finding> find_exceptions(const Report& report);

}  // namespace unknot
