// `collective-mismatch` across groups: ranks that wait for each other, each in a collective of another group.
#pragma once

#include <optional>

#include "core/diagnose/job/standstill.h"

namespace unknot {

// Those ranks of a cycle whose counters fit the fewest of all the waiting ranks.
Ranks out_of_step(const Ranks& waiting, const Ranks& cycle);

std::optional<Finding> find_collective_cycle(const Report& report, const Standstill& standstill);

}  // namespace unknot
