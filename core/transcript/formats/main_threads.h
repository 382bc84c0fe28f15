// People paste the py-spy dumps of several ranks without the lines that name the processes.
#pragma once

#include <vector>

#include "core/snapshot/snapshot.h"

namespace unknot::transcript {

// A process has one main thread, so each further one starts another process.
std::vector<Process> split_at_main_threads(std::vector<Process> processes);

}  // namespace unknot::transcript
