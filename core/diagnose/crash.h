// `crash`: a fatal signal that the program caused itself.
#pragma once

#include "core/reading/report.h"

namespace unknot {

// An abort for an exception that the report has a finding on is left to that.
std::vector<Finding> find_crashes(const Report& report);

}  // namespace unknot
