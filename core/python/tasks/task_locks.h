// asyncio's Locks and Semaphores: which one each task waits for, and which tasks have taken those.
#pragma once

#include <span>

#include "core/python/locals.h"
#include "core/python/tasks/tasks.h"

namespace unknot::python {

// Fills in `lock`, `holds` and `may_release`.
void find_task_locks(Types& types, Locals& locals, std::span<CopiedTask> tasks);

}  // namespace unknot::python
