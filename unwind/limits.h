// What a target or a file can make this folder's code do. All are set well above real use.
#pragma once

#include "core/base/units.h"
#include "core/target/limits.h"

namespace unknot::limits {

// Stopping a live process
inline constexpr size_t stop_attempts = 3;
inline constexpr size_t stop_patience_ms = 20;  // For the next thread to stop. It triples with each attempt.
inline constexpr size_t uninterruptible_wait_ms = 150;  // Nothing is stopped during this wait.
inline constexpr size_t thread_listings = 1000;
inline constexpr size_t foreign_stack_bytes = 256 * KiB;  // Of a coroutine's or a signal handler's stack.

// Sampling
inline constexpr size_t places_of_transfers = 10'000;    // That are remembered, of one process.
inline constexpr size_t queued_sample_bytes = 64 * MiB;  // Of one process. Past it, rounds are missed.

// Executables, libraries and cores
inline constexpr size_t mappings = 4'000'000;
inline constexpr size_t elf_notes = 16 * threads;
inline constexpr size_t library_note_bytes = 1 * MiB;
inline constexpr size_t core_note_bytes = 256 * MiB;
inline constexpr size_t dynamic_entries = 4096;
inline constexpr size_t hash_chain = 1024;
inline constexpr size_t symbol_length = 64 * KiB;
inline constexpr size_t quickly_searched_names = 2 * MiB;
inline constexpr size_t rebuilt_segment_bytes = 1 * GiB;
inline constexpr size_t mini_debug_info_bytes = 256 * MiB;
inline constexpr size_t unpacked_debug_bytes = 2 * GiB;
inline constexpr size_t dwarf_nesting = 256;
inline constexpr size_t stack_switches = 1000;
inline constexpr size_t missing_files_named = 5;
inline constexpr size_t loaded_libraries = 65'536;      // Entries of the loader's list.
inline constexpr size_t loader_search_bytes = 2 * MiB;  // A core's memory, searched for that list.
// A segment that may hold variables, in a core that names no modules.
inline constexpr size_t variable_segment_bytes = 4 * MiB;
inline constexpr size_t searched_files = 500'000;          // Files under --lib-path, searched by build-id.
inline constexpr size_t minidump_modules = 65'536;         // The modules that a minidump lists.
inline constexpr size_t minidump_context_bytes = 2 * KiB;  // One thread's registers.
inline constexpr size_t minidump_identity_bytes = 256;     // One module's build-id.

// A sleeping thread's frame pointer
inline constexpr size_t prologue_search_rows = 256;      // Of the unwind table, back to the function's start.
inline constexpr size_t frame_search_bytes = 128 * KiB;  // Of the stack.
inline constexpr size_t frame_search_frames = 10'000;    // Of all the walks that try a place for it.

// Code without unwind tables
inline constexpr size_t derived_frame_bytes = 16 * 1024;  // Searched for a proven return address.
inline constexpr size_t derived_frame_callers = 12;       // Return addresses that are tried there.
inline constexpr size_t derived_rules = 1000;             // Places without unwind tables in one stack.
inline constexpr size_t followed_instructions = 8000;     // Per search in code without unwind tables.

}  // namespace unknot::limits
