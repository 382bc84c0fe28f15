// What a target or a file can make this folder's code do. All are set well above real use.
#pragma once

#include "core/base/units.h"

namespace unknot::limits {

// Saved reports
inline constexpr size_t json_nesting = 64;
inline constexpr size_t json_list_items = 4'000'000;
inline constexpr size_t written_processes = 250'000;   // In one text or saved report.
inline constexpr size_t written_threads = 2'000'000;   // Likewise.
inline constexpr size_t written_frames = 10'000'000;   // Likewise; equal stacks count once.
inline constexpr size_t written_records = 20'000'000;  // Likewise, the items of all other lists.
inline constexpr size_t json_known_stacks_bytes = 64 * MiB;
inline constexpr size_t json_stack_text_bytes = 512 * KiB;

// The profile of one process
inline constexpr size_t profile_depth = 2'000;        // Frames of one stack.
inline constexpr size_t profile_frames = 10'000'000;  // Of all its distinct stacks.
inline constexpr size_t profile_threads = 20'000;     // The later ones count as one.

// Pasted text
inline constexpr size_t text_line_bytes = 16 * MiB;

}  // namespace unknot::limits
