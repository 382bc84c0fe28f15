// The registers of a live thread, on whichever processor this program was built for.
#pragma once

#include <optional>

#include "core/target/processor/processor.h"
#include "system/proc_files.h"

namespace unknot::architecture {

using unknot::FrameRegisters;
using unknot::RegisterSet;
using unknot::ThreadRegisters;

// Of a thread that the caller traces, and that is stopped.
std::optional<RegisterSet> read_register_set(ThreadId thread);

// The few that /proc shows of a thread that sleeps in the kernel.
ThreadRegisters from_kernel_entry(const KernelEntry& entry);
// For a thread that is not stopped, and so does not tell which bits of a return address are a signature.
FrameRegisters no_registers();
// The pthread_t of a thread that is not stopped. Null unless it runs on glibc.
Address thread_pointer_of(ThreadId thread, Memory& memory);

}  // namespace unknot::architecture
