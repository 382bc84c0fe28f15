// What a target or a file can make this folder's code do. All are set well above real use.
#pragma once

#include "core/base/units.h"

namespace unknot::limits {

// asyncio
inline constexpr size_t tasks_named = 8;  // In one sentence.

}  // namespace unknot::limits
