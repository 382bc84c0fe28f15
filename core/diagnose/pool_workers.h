// The workers of pools, as threads of the report.
#pragma once

#include <vector>

#include <map>
#include <set>
#include "core/reading/report.h"

namespace unknot {

// The threads that run the tasks of one of this process's pools, as far as the snapshot shows them.
std::vector<ThreadRef> workers_of(const Report& report, size_t process, const WorkerPool& pool);

// A worker process, and the thread that waits for its pool.
struct AwaitedWorker {
  ThreadRef waiter;
  ActorId pool = 0;
  std::vector<WaitEdge> edges;
};

// The busy workers that a process's main thread waits for, however indirectly. By their processes.
std::map<size_t, AwaitedWorker> awaited_workers(const Report& report);

// The processes of those with nothing to do: they wait whether anything is wrong or not.
std::set<size_t> idle_workers(const Report& report);

// Gives each wait for futures or a pool the workers who could end it, as its releasers.
void name_workers(Report& report);

}  // namespace unknot
