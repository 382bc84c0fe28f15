// The ranks that the others wait for, and why they do not come.
#pragma once

#include <optional>

#include "core/diagnose/job/standstill.h"

namespace unknot {

// A `blocked` finding if what is known is too little to accuse them.
std::optional<Finding> find_straggler(const Report& report, const Standstill& standstill);

// "rank 1 waits for ...", for the start of a summary. The reasons and the remedy go into `finding`, which has
// its kind and its ranks. `late` are those of them that have threads.
std::string explain_late_ranks(const Report& report, const Ranks& late, Finding& finding);

}  // namespace unknot
