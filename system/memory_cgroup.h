// The cgroup that accounts for a process's memory, in either version of cgroups.
#pragma once

#include "system/proc_files.h"

namespace unknot {

struct MemoryCgroup {
  std::string folder;
  int64_t oom_kills = 0;
  std::optional<int64_t> limit_bytes;  // Its own. One further up may be lower.
};

// Nothing unless it is mounted for us and counts OOM kills, as it does from Linux 4.13 on.
std::optional<MemoryCgroup> memory_cgroup_of(const ProcFiles& files, ProcessId process);

}  // namespace unknot
