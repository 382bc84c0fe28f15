// Gives the copied futures and pools the kernel's ids for their threads and processes.
#pragma once

#include <span>

#include "core/capture/merged_threads.h"

namespace unknot {

// Fills in the process's `futures` and `pools`. `threads` are all of its threads, before they are unwound.
void describe_futures(const ProcessCopy& copy, System& system, std::span<const MergedThread> threads,
                      Process& process);

// Adds the futures or the pool that the thread waits for.
void add_future_wait(const ProcessCopy& copy, const MergedThread& thread, Wait& wait);

}  // namespace unknot
