#include "core/capture/locks/pool_futures.h"

namespace unknot {

PoolWorkers PoolFutures::workers_for(const python::ThreadState& waiter) {
  if (!copy_.values || !copy_.values->futures().waits.contains(waiter.address)) return {};
  const python::CopiedFutures& copied = copy_.values->futures();
  PoolWorkers workers;
  for (const Address address : copied.waits.at(waiter.address).futures) {
    const auto& [future, thread_state] = copied.futures.at(address);
    if (future.state == FutureState::running) {
      workers[thread_state] = true;
    } else if (future.state == FutureState::queued) {
      for (const Address worker : copied.pools.at(*future.pool).thread_states)
        workers.try_emplace(worker, false);
    } else {
      return {};
    }
  }
  return workers;
}

}  // namespace unknot
