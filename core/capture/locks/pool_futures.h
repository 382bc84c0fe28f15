// Which workers of a ThreadPoolExecutor stand between a thread and the futures that it waits for.
#pragma once

#include "core/capture/locks/thread_directory.h"
#include "core/python/locals.h"
#include "core/python/values/types.h"

namespace unknot {

class PoolFutures {
 public:
  PoolFutures(const ProcessCopy& copy, ThreadDirectory& threads, const python::Objects& objects,
              python::Locals& locals)
      : copy_(copy), threads_(threads), objects_(objects), locals_(locals), types_(objects) {}

  // `frame` is the function of concurrent.futures that waits. Empty unless every future is accounted for.
  std::vector<Releaser> releasers_of(const python::PythonFrame& frame);

 private:
  struct Pool {
    Address executor;
    std::vector<Address> workers;  // Their thread states.
  };

  void find_workers();
  std::vector<Address> queued_in(Address queue);
  std::vector<Address> futures_of(const python::PythonFrame& frame);
  bool is_done(Address future) const;
  Address local(const python::PythonFrame& frame, std::string_view name);

  const ProcessCopy& copy_;
  ThreadDirectory& threads_;
  const python::Objects& objects_;
  python::Locals& locals_;
  python::Types types_;
  bool searched_ = false;
  std::unordered_map<Address, Pool> pools_;          // By their queue.
  std::unordered_map<Address, Address> running_;     // The worker's state, by future.
  std::unordered_map<Address, const Pool*> queued_;  // By future.
};

}  // namespace unknot
