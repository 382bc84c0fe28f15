// The futures of concurrent.futures that threads and tasks wait for, and who is to complete each.
#pragma once

#include <span>

#include "core/python/futures/copied_futures.h"
#include "core/python/markers.h"
#include "core/python/tasks/tasks.h"

namespace unknot::python {

// A future that nobody is known to complete is left out, also from the tasks' `futures`.
CopiedFutures read_futures(Types& types, Markers& markers, const Interpreters& interpreters,
                           std::span<CopiedTask> tasks);

}  // namespace unknot::python
