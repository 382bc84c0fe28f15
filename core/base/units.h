// Sizes, for the limits that stand beside the code that they bound. docs/limits.md lists those.
#pragma once

#include <cstddef>

namespace unknot::limits {

inline constexpr size_t KiB = 1024;
inline constexpr size_t MiB = 1024 * KiB;
inline constexpr size_t GiB = 1024 * MiB;

}  // namespace unknot::limits
