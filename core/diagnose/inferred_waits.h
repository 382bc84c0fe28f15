// What threads wait for, as far as the rules tell from their frames: in a text, and beyond what capture could
// see.
#pragma once

#include "core/reading/report.h"

namespace unknot {

// Fills in the readings' `inferred_wait`.
void infer_waits(Report& report, const Rules& rules);

}  // namespace unknot
