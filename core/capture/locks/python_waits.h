// Waits on the interpreter's locks: their names and their owners, worked out after the stop.
#pragma once

#include "core/capture/locks/thread_directory.h"
#include "core/python/references.h"

namespace unknot {

class PythonWaits {
 public:
  PythonWaits(const ProcessCopy& copy, System& system, ThreadDirectory& threads);

  Wait of(const MergedThread& waiter, const CopiedLock& lock);

  // For a wait on the GIL that its futex does not show: in 3.6, or between two of its short sleeps.
  std::optional<Wait> gil_wait_by_frames(const MergedThread& waiter) const;

  // Kept, in compat/, for programs written against 0.1. See ThreadReading::heartbeat.
  bool is_heartbeat(const MergedThread& thread);

 private:
  void describe_by_callers(Wait& wait, std::span<const python::PythonFrame> frames);
  Text name_of(Address object, std::span<const python::PythonFrame> frames);

  const ProcessCopy& copy_;
  System& system_;
  ThreadDirectory& threads_;
  python::Objects objects_;
  python::Locals locals_{objects_};
  python::References references_;
  std::unordered_map<Address, Text> names_;
};

}  // namespace unknot
