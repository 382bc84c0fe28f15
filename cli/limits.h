// What a target or a file can make this folder's code do. All are set well above real use.
#pragma once

#include "core/base/units.h"

namespace unknot::limits {

// Files
inline constexpr size_t compression_window = 2 * GiB;  // Memory that a compressed file may ask for.
inline constexpr size_t folder_files = 1'000'000;
inline constexpr size_t skipped_files_named = 5;
inline constexpr size_t written_file_bytes = 64 * GiB;  // A text or a saved report.
inline constexpr size_t compression_layers = 3;         // Times that one file is compressed.
inline constexpr size_t trial_output_bytes = 1 << 16;   // Of a debugger that `doctor` tries.
inline constexpr size_t copied_core_bytes = 512 * GiB;  // A core that is compressed or piped.
inline constexpr size_t piped_text_bytes = 4 * GiB;     // Anything else from a pipe.
inline constexpr size_t unpacked_text_bytes = 1 * GiB;  // Any other compressed file.
inline constexpr size_t bytes_after_core = 16 * MiB;    // What may follow the end that a core's headers give.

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
inline constexpr size_t duration_days = 365;        // --stall and --grace of `unknot run`.
inline constexpr size_t watched_descriptors = 256;  // Of one process, for signs of progress.
inline constexpr size_t crash_hold_seconds = 120;   // A crashed process waits for its report.
inline constexpr size_t crash_reports = 32;         // Of one `unknot run`.
inline constexpr size_t kill_reports = 8;       // Beside those. Each timeout of a subprocess ends in SIGKILL.
inline constexpr size_t kill_hold_seconds = 5;  // A process that SIGKILL ends waits to be read.
inline constexpr size_t error_log_seconds = 2;  // Waited for standard error to take a message.
inline constexpr size_t error_log_bytes = 1 * MiB;  // Kept for it meanwhile.

// `unknot record` and `top`
inline constexpr double sample_rate = 10'000;
inline constexpr size_t recorded_ended_processes = 1000;

}  // namespace unknot::limits
