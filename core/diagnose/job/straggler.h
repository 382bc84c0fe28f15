// The ranks that the others wait for, and why they do not come.
#pragma once

#include <optional>

#include "core/diagnose/job/standstill.h"

namespace unknot {

// A `blocked` finding if what is known is too little to accuse them.
std::optional<Finding> find_straggler(const Report& report, const Standstill& standstill);

// What a rank with threads does, as the end of a sentence that starts with it. The reasons go into `finding`.
std::string explain_late_rank(const Report& report, const RankReading& rank, Finding& finding);

}  // namespace unknot
