// The threads on which a job's progress depends.
#pragma once

#include <vector>

#include "core/reading/report.h"

namespace unknot {

// By thread: the main thread, and those that it waits for. Heartbeats and monitors are not among them.
std::vector<bool> leading_threads(const Report& report, size_t process);

// Whether the process can have any. Where there are ranks, their launchers run on whatever happens.
bool may_lead(const Report& report, const Process& process);

}  // namespace unknot
