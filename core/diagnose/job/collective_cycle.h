// `collective-mismatch` across groups: ranks that wait for each other, each in a collective of another group.
#pragma once

#include <optional>

#include "core/diagnose/job/standstill.h"

namespace unknot {

std::optional<Finding> find_collective_cycle(const Report& report, const Standstill& standstill);

}  // namespace unknot
