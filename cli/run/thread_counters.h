// What the kernel has counted for a process and its threads. Reading it disturbs nothing.
#pragma once

#include "core/diagnose/stall/job_look.h"
#include "system/proc_files.h"

namespace unknot {

ProcessCounters read_counters(const ProcFiles& files, ProcessId process);

}  // namespace unknot
