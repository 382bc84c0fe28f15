// Who holds a plain threading.Lock. It records no owner and any thread may release it, so doubt means nobody.
#pragma once

#include "core/reading/report.h"

namespace unknot {

// The one frame that holds the lock. Null if there is none, or if another thread may hold or release it.
const LockUse* holder_of(const PlainLock& lock);

// A step of `analyse`, after find_heartbeats: gives the waits on such locks their releasers.
void find_lock_owners(Report& report, const Rules& rules);

}  // namespace unknot
