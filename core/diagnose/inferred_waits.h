// What the threads of a pasted text wait for, as far as their frames tell.
#pragma once

#include "core/reading/report.h"

namespace unknot {

// Fills in the readings' `inferred_wait`.
void infer_waits(Report& report, const Rules& rules);

}  // namespace unknot
