// Why a process cannot be read or stopped, and what the user can do about it.
#pragma once

#include <optional>
#include <string>

#include "core/base/result.h"
#include "system/proc_files.h"

namespace unknot {

// What keeps us from tracing a process. The cause does not name the process.
Error tracing_obstacle(const ProcFiles& files, ProcessId process);
// For a process that the kernel has refused us.
Error explain_refusal(const ProcFiles& files, ProcessId process);
// For a process that has no living thread.
Error explain_absence(const ProcFiles& files, ProcessId process);

// Such as "gdb (process 4250)".
std::optional<std::string> tracer_of(const ProcFiles& files, ThreadId thread);

// `unknot run` names one of its threads so, and after it the signal that makes it report: "unknot:USR2".
inline constexpr std::string_view report_signal_mark = "unknot:";

// Such as "USR2", if the process is `unknot run` or `unknot watch`.
std::optional<std::string> report_signal_of(const ProcFiles& files, ProcessId process);

// Such as "kill -USR2 4240", if the thread's tracer is `unknot run`.
std::optional<std::string> report_request_for(const ProcFiles& files, ThreadId thread);

}  // namespace unknot
