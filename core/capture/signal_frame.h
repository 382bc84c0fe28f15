// What a thread was doing when Linux called a signal handler on it.
#pragma once

#include <optional>

#include "core/target/processor/processor.h"

namespace unknot {

// The fault that the outermost handler on `stack` was called for, if any was. `raised` is the signal that the
// thread got in the end, or empty.
std::optional<Signal> fault_behind_handlers(Architecture architecture, Memory& memory,
                                            const NativeStack& stack, Text raised);

// The system call in which the thread slept when the outermost handler on `stack` was called.
std::optional<InterruptedWait> wait_behind_handlers(Architecture architecture, Memory& memory,
                                                    const NativeStack& stack);

}  // namespace unknot
