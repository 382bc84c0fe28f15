// What a target or a file can make this folder's code do. All are set well above real use.
#pragma once

#include "core/base/units.h"
#include "core/target/limits.h"

namespace unknot::limits {

// Processes
inline constexpr size_t frames_per_thread = 1'000'000;

// Executables, libraries and cores
// Variables that are searched for an interpreter that has no symbols.
inline constexpr size_t runtime_search_bytes = 128 * MiB;
inline constexpr size_t searched_variable_bytes = 16 * MiB;  // Of those, in one module.

// Python objects
inline constexpr size_t structure_bytes = 16 * MiB;
inline constexpr size_t objects_searched_for_names = 200'000;
inline constexpr size_t interpreters = 10'000;
inline constexpr size_t name_length = 4 * KiB;
inline constexpr size_t line_table_bytes = 16 * MiB;
inline constexpr size_t cached_code_objects = 100'000;  // Of one process that is recorded.
inline constexpr size_t dict_entries = 1'000'000;

// Python values
inline constexpr size_t frame_variables = 100'000;
inline constexpr size_t class_ancestors = 256;
inline constexpr size_t class_members = 4096;
inline constexpr size_t container_items = 1024 * GiB;  // A greater length can only be damage.
inline constexpr size_t int_bytes = 16 * GiB;
inline constexpr size_t empty_set_slots = 16 * KiB;
inline constexpr size_t indexed_characters = 16 * MiB;
inline constexpr size_t tensor_header_bytes = 256;
inline constexpr size_t array_dimensions = 64;
inline constexpr size_t exception_message_length = 400;
inline constexpr size_t expression_length = 4 * KiB;

// asyncio
inline constexpr size_t tasks = 1'000'000;
inline constexpr size_t awaits_per_task = 10'000;  // Coroutines in one chain.
inline constexpr size_t task_object_bytes = 1 * KiB;

// Locks
inline constexpr size_t searched_stack_slots = 256;  // Of one Python frame's value stack.
inline constexpr size_t pool_futures = 10'000;       // Those queued in one pool, or awaited by one call.
inline constexpr size_t lock_base_classes = 8;
inline constexpr size_t lock_searches = 64;
inline constexpr size_t frames_searched_for_names = 4;
inline constexpr size_t members_searched_for_names = 2000;  // Of one object.

}  // namespace unknot::limits
