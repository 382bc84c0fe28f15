// Reads each distinct sample by the same rules as a thread of a snapshot.
#pragma once

#include <memory>

#include "core/reading/profile_reading.h"
#include "core/rules/rules.h"

namespace unknot {

// Null if no process has a profile. It points into the snapshot.
std::shared_ptr<const ProfileReading> read_profiles(const Snapshot& snapshot, const Rules& rules);

}  // namespace unknot
