// Which workers of a ThreadPoolExecutor stand between a thread and the futures that it waits for.
// It is read during the stop: a moment later, a healthy pool has given the same addresses to other futures.
#pragma once

#include "core/capture/copy.h"
#include "core/python/locals.h"
#include "core/python/values/types.h"

namespace unknot {

class PoolFutures {
 public:
  explicit PoolFutures(const ProcessCopy& copy) : copy_(copy), objects_(*copy.memory, copy.runtime->layout) {}

  // Empty unless it waits in concurrent.futures, and every future is accounted for.
  PoolWorkers workers_for(const python::ThreadState& waiter);

 private:
  struct Pool {
    Address executor;
    std::vector<Address> workers;  // Their thread states.
  };

  void find_workers();
  void find_queued();
  std::vector<Address> queued_in(Address queue);
  std::vector<Address> futures_of(const python::PythonFrame& frame);
  bool is_done(Address future) const;
  Address local(const python::PythonFrame& frame, std::string_view name);

  const ProcessCopy& copy_;
  python::Objects objects_;
  python::Locals locals_{objects_};
  python::Types types_{objects_};
  bool knows_workers_ = false;
  bool knows_queued_ = false;
  std::unordered_map<Address, Pool> pools_;          // By their queue.
  std::unordered_map<Address, Address> running_;     // The worker's state, by future.
  std::unordered_map<Address, const Pool*> queued_;  // By future.
};

}  // namespace unknot
