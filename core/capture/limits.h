// What a target or a file can make this folder's code do. All are set well above real use.
#pragma once

#include "core/base/units.h"

namespace unknot::limits {

// Processes
inline constexpr size_t stack_bytes = 256 * MiB;
inline constexpr size_t frame_bytes = 64 * KiB;  // Of one native frame, searched for pointers.

// Following a wait into other processes
inline constexpr size_t followed_processes = 32;

// Python values
inline constexpr size_t variables_shown = 200;        // Of one frame, in a report.
inline constexpr size_t long_values_bytes = 1 * MiB;  // Of one process. Later values are shown briefly.

// C++ exceptions
inline constexpr size_t base_classes = 64;
inline constexpr size_t exception_references = 4096;

// Locks
inline constexpr size_t lock_search_bytes =
    2 * KiB;                                       // Of a waiter's C stack, if no Python frame has its lock.
inline constexpr size_t lock_function_frames = 8;  // From a system call to the library's entry.

// Crashes and samples
inline constexpr size_t failure_frames = 64;  // The innermost, searched for why a thread fails.

// Recording
inline constexpr size_t described_waits = 10'000;  // That are remembered, of one process.

// Files
inline constexpr size_t source_file_bytes = 16 * MiB;
inline constexpr size_t source_line_length = 400;

// Jobs
inline constexpr size_t environment_entries = 16'384;  // Searched for a rank.

}  // namespace unknot::limits
