// Whether a process without a known fault may have one that the facts do not show.
#pragma once

#include <vector>

#include "core/reading/report.h"

namespace unknot {

// Empty if nothing that stands still in it is unexplained.
std::vector<Assumption> unknowns_in(const Report& report, size_t process);

}  // namespace unknot
