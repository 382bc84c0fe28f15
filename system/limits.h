// What a target or a file can make this folder's code do. All are set well above real use.
#pragma once

#include "core/base/units.h"

namespace unknot::limits {

// Processes
inline constexpr size_t proc_file_bytes = 256 * MiB;  // The list of mappings is the longest.

// Following a wait into other processes
inline constexpr size_t processes = 4 * MiB;  // Linux allows no more.
inline constexpr size_t scanned_descriptors = 500'000;

}  // namespace unknot::limits
