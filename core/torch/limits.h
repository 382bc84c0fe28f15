// What PyTorch's objects in a target can make this folder's code do. All are set well above real use.
#pragma once

#include <cstddef>

namespace unknot::limits {

inline constexpr size_t process_group_bytes = 4096;  // Searched for its counters.
inline constexpr size_t gloo_threads = 1024;         // Of one process group.
inline constexpr size_t registered_groups = 10'000;
inline constexpr size_t communicators = 4096;       // Of one group.
inline constexpr size_t queued_works = 4096;        // Of one group, counted.
inline constexpr size_t works_per_group = 32;       // Kept. The rest are queued behind these.
inline constexpr size_t recorded_entries = 20'000;  // The newest of a Flight Recorder's ring.
inline constexpr size_t frames_per_work = 200;

}  // namespace unknot::limits
