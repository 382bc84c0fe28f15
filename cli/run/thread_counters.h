// What the kernel has counted for a process and its threads. Reading it disturbs nothing.
#pragma once

#include <map>
#include <unordered_map>

#include "cli/run/settings.h"
#include "system/proc_files.h"

namespace unknot {

struct ThreadCounters {
  double cpu_seconds = 0;
  int64_t sleeps = 0;
  int64_t bytes_read = 0;
  int64_t bytes_written = 0;
  int64_t reads_and_writes = 0;
  char state = '?';

  ThreadCounters since(const ThreadCounters& earlier) const;
};

struct ProcessCounters {
  Moment time;
  double cpu_seconds = 0;  // With that of its threads and children that have ended.
  std::unordered_map<ThreadId, ThreadCounters> threads;
  std::map<std::pair<int64_t, std::string>, std::string> read_positions;  // By descriptor and inode.
};

ProcessCounters read_counters(const ProcFiles& files, ProcessId process);

}  // namespace unknot
