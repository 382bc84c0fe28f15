// Waits on musl's locks, worked out after the stop from the words that were copied.
#pragma once

#include "core/capture/locks/thread_directory.h"

namespace unknot {

bool runs_on_musl(Memory& memory, const CopiedThread& thread);

Wait musl_wait(const ProcessCopy& copy, ThreadDirectory& threads, const MergedThread& waiter,
               const FutexWait& futex);

}  // namespace unknot
