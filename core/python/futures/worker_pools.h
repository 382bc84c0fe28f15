// The pools that [[workers]] rules describe: who waits for them, their workers, and their unfinished futures.
#pragma once

#include "core/python/futures/copied_futures.h"
#include "core/python/interpreters.h"
#include "core/python/locals.h"
#include "core/python/markers.h"
#include "core/python/values/types.h"

namespace unknot::limits {
inline constexpr size_t pool_call_frames =
    12;  // From a waiting thread's innermost frame to its pool or loop.
}  // namespace unknot::limits

namespace unknot::python {

struct WorkerPools {
  std::map<Address, CopiedPool> pools;
  std::unordered_map<Address, Address> by_waiter;  // By thread state.
  std::unordered_map<Address, Address> by_future;
};

WorkerPools find_worker_pools(Types& types, Locals& locals, Markers& markers,
                              const Interpreters& interpreters);

}  // namespace unknot::python
