// The Target for a process on this machine, with no debugger.
#pragma once

#include <memory>

#include "unwind/live/freeze.h"
#include "unwind/unwinding_target.h"

namespace unknot {

enum class Stopping : uint8_t { briefly, never };

// `id` is the process's, or one of its threads'. Nothing is stopped yet. `modules` must outlive the result.
Result<std::unique_ptr<UnwindingTarget>> open_process(ProcessId id, Stopping stopping, ModuleCache& modules,
                                                      const Interruptible& interruptible = {});

}  // namespace unknot
