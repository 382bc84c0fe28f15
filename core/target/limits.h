// What a target or a file can make this folder's code do. All are set well above real use.
#pragma once

#include "core/base/units.h"

namespace unknot::limits {

// Processes
inline constexpr size_t threads = 200'000;
inline constexpr size_t cached_memory = 256 * MiB;
inline constexpr size_t frozen_memory = 96 * MiB;  // Kept of what is read during a stop, besides the stacks.
inline constexpr size_t frame_rule_bytes = 1 * MiB;  // One function's unwind table.
inline constexpr size_t core_notes_bytes = 1 * GiB;  // Each thread takes up to 12 KiB.

}  // namespace unknot::limits
