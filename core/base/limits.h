// Every bound on what a target or a file can make us do. All are set well above real use.
#pragma once

#include <cstddef>

namespace unknot::limits {

inline constexpr size_t KiB = 1024;
inline constexpr size_t MiB = 1024 * KiB;
inline constexpr size_t GiB = 1024 * MiB;

// Processes
inline constexpr size_t threads = 200'000;
inline constexpr size_t frames_per_thread = 1'000'000;
inline constexpr size_t stack_bytes = 256 * MiB;
inline constexpr size_t frame_bytes = 64 * KiB;  // Of one native frame, searched for pointers.
inline constexpr size_t cached_memory = 256 * MiB;
inline constexpr size_t frame_rule_bytes = 1 * MiB;   // One function's unwind table.
inline constexpr size_t core_notes_bytes = 1 * GiB;   // Each thread takes up to 12 KiB.
inline constexpr size_t proc_file_bytes = 256 * MiB;  // The list of mappings is the longest.

// Following a wait into other processes
inline constexpr size_t processes = 4 * MiB;  // Linux allows no more.
inline constexpr size_t followed_processes = 32;
inline constexpr size_t scanned_descriptors = 500'000;

// Stopping a live process
inline constexpr size_t stop_attempts = 3;
inline constexpr size_t stop_patience_ms = 20;  // For the next thread to stop. It triples with each attempt.
inline constexpr size_t uninterruptible_wait_ms = 150;  // Nothing is stopped during this wait.
inline constexpr size_t thread_listings = 1000;
inline constexpr size_t foreign_stack_bytes = 256 * KiB;  // Of a coroutine's or a signal handler's stack.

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
// Variables that are searched for an interpreter that has no symbols.
inline constexpr size_t runtime_search_bytes = 128 * MiB;
inline constexpr size_t searched_variable_bytes = 16 * MiB;  // Of those, in one module.
inline constexpr size_t loaded_libraries = 65'536;           // Entries of the loader's list.
inline constexpr size_t loader_search_bytes = 2 * MiB;       // A core's memory, searched for that list.
// A segment that may hold variables, in a core that names no modules.
inline constexpr size_t variable_segment_bytes = 4 * MiB;
inline constexpr size_t searched_files = 500'000;          // Files under --lib-path, searched by build-id.
inline constexpr size_t minidump_modules = 65'536;         // The modules that a minidump lists.
inline constexpr size_t minidump_context_bytes = 2 * KiB;  // One thread's registers.
inline constexpr size_t minidump_identity_bytes = 256;     // One module's build-id.

// Python objects
inline constexpr size_t structure_bytes = 16 * MiB;
inline constexpr size_t objects_searched_for_names = 200'000;
inline constexpr size_t interpreters = 10'000;
inline constexpr size_t name_length = 4 * KiB;
inline constexpr size_t line_table_bytes = 16 * MiB;
inline constexpr size_t dict_entries = 1'000'000;

// Python values
inline constexpr size_t frame_variables = 100'000;
inline constexpr size_t variables_shown = 200;        // Of one frame, in a report.
inline constexpr size_t long_values_bytes = 1 * MiB;  // Of one process. Later values are shown briefly.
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
inline constexpr size_t tasks_named = 8;           // In one sentence.
inline constexpr size_t task_frames_shown = 40;
inline constexpr size_t task_cycles_reported = 10;
inline constexpr size_t task_object_bytes = 1 * KiB;

// C++ exceptions
inline constexpr size_t base_classes = 64;
inline constexpr size_t exception_references = 4096;

// Locks
inline constexpr size_t searched_stack_slots = 256;  // Of one Python frame's value stack.
inline constexpr size_t pool_futures = 10'000;       // Those queued in one pool, or awaited by one call.
inline constexpr size_t lock_base_classes = 8;
inline constexpr size_t lock_search_bytes =
    2 * KiB;  // Of a waiter's C stack, if no Python frame has its lock.
inline constexpr size_t lock_searches = 64;
inline constexpr size_t frames_searched_for_names = 4;
inline constexpr size_t members_searched_for_names = 2000;  // Of one object.
inline constexpr size_t lock_function_frames = 8;           // From a system call to the library's entry.

// Crashes and samples
inline constexpr size_t failure_frames = 64;  // The innermost, searched for why a thread fails.
inline constexpr int samples = 10'000;
inline constexpr double sample_interval_seconds = 3600;

// Files
inline constexpr size_t source_file_bytes = 16 * MiB;
inline constexpr size_t source_line_length = 400;
inline constexpr size_t settings_file_bytes = 1 * MiB;  // Layout tables and rules.
inline constexpr size_t compression_window = 2 * GiB;   // Memory that a compressed file may ask for.
inline constexpr size_t folder_files = 1'000'000;
inline constexpr size_t skipped_files_named = 5;
inline constexpr size_t written_file_bytes = 64 * GiB;  // A text or a saved report.
inline constexpr size_t compression_layers = 3;         // Times that one file is compressed.
inline constexpr size_t trial_output_bytes = 1 << 16;   // Of a debugger that `doctor` tries.
inline constexpr size_t copied_core_bytes = 512 * GiB;  // A core that is compressed or piped.
inline constexpr size_t piped_text_bytes = 4 * GiB;     // Anything else from a pipe.
inline constexpr size_t unpacked_text_bytes = 1 * GiB;  // Any other compressed file.
inline constexpr size_t bytes_after_core = 16 * MiB;    // What may follow the end that a core's headers give.

// Symbols
inline constexpr size_t mangled_symbol_bytes = 8 * KiB;  // The demangler recurses, at most once a byte.
inline constexpr size_t demangled_symbol_bytes = 256 * KiB;

// Saved reports
inline constexpr size_t json_nesting = 64;
inline constexpr size_t json_list_items = 4'000'000;
inline constexpr size_t written_processes = 250'000;   // In one text or saved report.
inline constexpr size_t written_threads = 2'000'000;   // Likewise.
inline constexpr size_t written_frames = 10'000'000;   // Likewise; equal stacks count once.
inline constexpr size_t written_records = 20'000'000;  // Likewise, the items of all other lists.
inline constexpr size_t json_known_stacks_bytes = 64 * MiB;
inline constexpr size_t json_stack_text_bytes = 512 * KiB;

// Pasted text
inline constexpr size_t text_line_bytes = 16 * MiB;
inline constexpr size_t text_frame_bytes = 64 * KiB;  // A frame that is joined from several lines.
inline constexpr size_t text_variables = 1'000;
inline constexpr size_t text_repeated_frames = 1'000'000;  // From "Previous line repeated", in all.

// Many hosts
inline constexpr size_t host_warnings = 20;  // Different ones that are shown, of failures and of the rest.
inline constexpr size_t remote_hosts = 100'000;          // Hosts of one job.
inline constexpr size_t host_name_length = 512;          // With a user's name.
inline constexpr size_t host_banner_bytes = 4 * MiB;     // What a host prints before its report.
inline constexpr size_t host_report_bytes = 512 * MiB;   // All that a host prints.
inline constexpr int host_connections = 6;               // Attempts while its sshd turns us away.
inline constexpr size_t launcher_error_bytes = 4 * KiB;  // The end of its output, kept to explain a failure.
inline constexpr size_t launcher_grace_ms = 2000;        // From SIGTERM to SIGKILL.
inline constexpr int parallel_hosts = 1024;              // Asked at once.
inline constexpr double host_timeout_seconds = 86'400;   // For one host's answer.
inline constexpr size_t squeue_bytes = 16 * MiB;         // Its answer about one job.

// `unknot run`
inline constexpr size_t remembered_states = 16'384;  // Of one thread, to tell new from old.
inline constexpr size_t duration_days = 365;         // --stall and --grace of `unknot run`.
inline constexpr size_t watched_descriptors = 256;   // Of one process, for signs of progress.
inline constexpr size_t crash_hold_seconds = 120;    // A crashed process waits for its report.
inline constexpr size_t crash_reports = 32;          // Of one `unknot run`.

// Jobs
inline constexpr size_t environment_entries = 16'384;  // Searched for a rank.
inline constexpr size_t process_group_bytes = 4096;    // Searched for its counters.
inline constexpr size_t gloo_threads = 1024;           // Of one process group.
inline constexpr int ranks = 4'000'000;                // A greater world size is taken for damage.
inline constexpr size_t job_variable_bytes = 256;

// An HTML page. --full allows ten times as many stacks and frames
inline constexpr size_t html_findings = 100;      // Findings in a page.
inline constexpr size_t html_evidence = 100;      // Lines of one finding's evidence in a page.
inline constexpr size_t html_processes = 200;     // Processes that a page lists.
inline constexpr size_t html_warnings = 200;      // Warnings in a page.
inline constexpr size_t html_text_width = 4'000;  // Characters of one name or value in a page.
inline constexpr size_t html_text_lines = 200;    // Lines of one message in a page.
inline constexpr size_t html_rank_cells = 1'024;  // Ranks that get a cell each in a page's grid.
inline constexpr size_t html_classes = 50;        // Rows in a page's table of classes.
inline constexpr size_t html_hosts = 500;         // Hosts without an answer that a page names.
inline constexpr size_t html_stacks = 500;        // Distinct stacks in a page.
inline constexpr size_t html_frames = 12'000;     // Frames of all stacks in a page.
inline constexpr size_t html_stack_rows = 500;    // Rows of one stack in a page.
inline constexpr size_t html_fold_frames = 300;   // Frames that one fold of a page opens to.
inline constexpr size_t html_task_groups = 200;   // Groups of asyncio tasks in a page.
inline constexpr size_t html_task_frames = 50;    // Frames of one task in a page.
inline constexpr size_t html_tree_depth = 12;     // Branches within branches in a page's tree.

// Code without unwind tables
inline constexpr size_t derived_frame_bytes = 16 * 1024;  // Searched for a proven return address.
inline constexpr size_t derived_frame_callers = 12;       // Return addresses that are tried there.
inline constexpr size_t derived_rules = 1000;             // Places without unwind tables in one stack.
inline constexpr size_t followed_instructions = 8000;     // Per search in code without unwind tables.

}  // namespace unknot::limits
