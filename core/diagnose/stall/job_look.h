// One of the looks that `unknot run` takes at its job: the stacks, and what the kernel has counted.
#pragma once

#include <map>
#include <string>
#include <unordered_map>

#include "core/reading/report.h"

namespace unknot {

struct ThreadCounters {
  double cpu_seconds = 0;
  int64_t sleeps = 0;
  int64_t bytes_read = 0;
  int64_t bytes_written = 0;
  int64_t reads_and_writes = 0;
  char state = '?';

  ThreadCounters since(const ThreadCounters& earlier) const {
    return {cpu_seconds - earlier.cpu_seconds,
            sleeps - earlier.sleeps,
            bytes_read - earlier.bytes_read,
            bytes_written - earlier.bytes_written,
            reads_and_writes - earlier.reads_and_writes,
            state};
  }
};

struct ProcessCounters {
  double time = 0;         // In seconds, by a steady clock.
  double cpu_seconds = 0;  // With that of its threads and children that have ended.
  std::unordered_map<ThreadId, ThreadCounters> threads;
  std::map<std::pair<int64_t, std::string>, std::string> read_positions;  // By descriptor and inode.
};

struct ProcessLook {
  ProcessCounters before;  // From just after the previous look, whose stops must not count.
  ProcessCounters now;
  std::unordered_map<ThreadId, size_t> register_hashes;  // Needed only if a thread is busy.

  double seconds() const { return now.time - before.time; }
};

struct JobLook {
  const Report& report;  // With variables and loops. It lacks the processes that could not be read.
  const std::map<ProcessId, ProcessLook>& processes;
};

}  // namespace unknot
