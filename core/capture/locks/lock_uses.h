// Which frames use the locks that threads wait for, and that record no owner. It runs during the stop.
#pragma once

#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "core/snapshot/plain_lock.h"

namespace unknot::limits {
inline constexpr size_t lock_checks = 50'000;  // Of one frame against one lock, in one stop.
}  // namespace unknot::limits

namespace unknot {

struct ProcessCopy;

struct CopiedLockUses {
  struct Use {
    size_t state = 0;  // Among the copy's thread states.
    LockUse facts;     // Without those that need the state's thread.
  };

  std::unordered_map<Address, std::vector<Use>> by_lock;  // Empty if there are too many to check.
  std::unordered_set<Address> entering_with;              // Thread states whose innermost frame does.
  bool all_frames_read = true;
};

CopiedLockUses copy_lock_uses(const ProcessCopy& copy);

}  // namespace unknot
