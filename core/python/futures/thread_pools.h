// The workers of concurrent.futures' ThreadPoolExecutors, and the futures that they run or have queued.
#pragma once

#include "core/python/futures/copied_futures.h"
#include "core/python/interpreters.h"
#include "core/python/locals.h"
#include "core/python/values/types.h"

namespace unknot::python {

class ThreadPools {
 public:
  ThreadPools(Types& types, Locals& locals, const Interpreters& interpreters);

  // Nothing unless a worker runs it, or it is queued in a pool that has all its workers.
  std::optional<CopiedFuture> find(Address future);
  const CopiedPool& pool(Address address) const { return pools_.at(address).workers; }

 private:
  struct Pool {
    Address executor;
    CopiedPool workers{.name = Text("ThreadPoolExecutor")};
  };

  void find_queued();
  std::vector<Address> queued_in(Address queue);

  Types& types_;
  const Objects& objects_;
  std::unordered_map<Address, Pool> pools_;                     // By their queue.
  std::unordered_map<Address, Address> running_;                // The worker's state, by future.
  std::optional<std::unordered_map<Address, Address>> queued_;  // The queue, by future.
};

}  // namespace unknot::python
