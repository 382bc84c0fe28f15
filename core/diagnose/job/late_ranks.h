// The ranks at which the waits between works end, because their threads are somewhere else.
#pragma once

#include "core/diagnose/job/work_roots.h"

namespace unknot {

// What a stalled rank waits for does not count.
Roots awaited_late_ranks(const Report& report, const Roots& stalled);

}  // namespace unknot
