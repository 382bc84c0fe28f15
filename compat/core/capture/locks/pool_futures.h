// Which workers of a ThreadPoolExecutor stand between a thread and the futures that it waits for.
// See core/python/futures/futures.h.
#pragma once

#include "core/capture/copy.h"
#include "core/python/locals.h"
#include "core/python/values/types.h"

namespace unknot {

class PoolFutures {
 public:
  explicit PoolFutures(const ProcessCopy& copy) : copy_(copy) {}

  // Empty unless it waits in concurrent.futures, and every future is accounted for.
  PoolWorkers workers_for(const python::ThreadState& waiter);

 private:
  const ProcessCopy& copy_;
};

}  // namespace unknot
