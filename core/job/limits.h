// What a target or a file can make this folder's code do. All are set well above real use.
#pragma once

#include "core/base/units.h"

namespace unknot::limits {

// Jobs
inline constexpr size_t job_variable_bytes = 256;
inline constexpr int ranks = 4'000'000;  // A greater world size is taken for damage.

}  // namespace unknot::limits
