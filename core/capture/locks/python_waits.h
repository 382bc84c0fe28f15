// Waits on the interpreter's locks: their names and their owners, worked out after the stop.
#pragma once

#include "core/capture/locks/lock_holders.h"

namespace unknot {

class PythonWaits {
 public:
  PythonWaits(const ProcessCopy& copy, System& system, ThreadDirectory& threads);

  Wait of(const MergedThread& waiter, const CopiedLock& lock);

  // For a wait on the GIL that its futex does not show: in 3.6, or between two of its short sleeps.
  std::optional<Wait> gil_wait_by_frames(const MergedThread& waiter) const;

  bool is_heartbeat(const MergedThread& thread) {
    return thread.states.size() == 1 && holders_.is_heartbeat(*thread.states.front());
  }

 private:
  void describe_by_callers(Wait& wait, std::span<const python::PythonFrame> frames);
  std::vector<Releaser> releasers_among(const PoolWorkers& workers);
  Text name_of(Address object, std::span<const python::PythonFrame> frames);

  const ProcessCopy& copy_;
  ThreadDirectory& threads_;
  python::Objects objects_;
  python::Locals locals_{objects_};
  python::References references_;
  LockHolders holders_;
  std::unordered_map<Address, Text> names_;
};

}  // namespace unknot
