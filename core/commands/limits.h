// What a target or a file can make this folder's code do. All are set well above real use.
#pragma once

#include "core/base/units.h"

namespace unknot::limits {

// Crashes and samples
inline constexpr int samples = 10'000;
inline constexpr double sample_interval_seconds = 3600;

}  // namespace unknot::limits
