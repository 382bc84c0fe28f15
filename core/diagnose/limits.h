// What a target or a file can make this folder's code do. All are set well above real use.
#pragma once

#include "core/base/units.h"

namespace unknot::limits {

// asyncio
inline constexpr size_t task_cycles_reported = 10;

// `unknot run`
inline constexpr size_t remembered_states = 16'384;  // Of one thread, to tell new from old.

}  // namespace unknot::limits
