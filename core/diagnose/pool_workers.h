// The workers of pools, as threads of the report.
#pragma once

#include <vector>

#include "core/reading/report.h"

namespace unknot {

// The threads that run the tasks of one of this process's pools, as far as the snapshot shows them.
std::vector<ThreadRef> workers_of(const Report& report, size_t process, const WorkerPool& pool);

// Gives each wait for futures or a pool the workers who could end it, as its releasers.
void name_workers(Report& report);

}  // namespace unknot
