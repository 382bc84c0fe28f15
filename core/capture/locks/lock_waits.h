// What a thread that sleeps on a futex waits for, and who can end that. It runs after the stop.
#pragma once

#include "core/capture/locks/native_waits.h"
#include "core/capture/locks/python_waits.h"

namespace unknot {

class LockWaits {
 public:
  // `threads` are all of the process's, before they are unwound.
  LockWaits(Target& target, System& system, const ProcessCopy& copy, std::span<const MergedThread> threads);

  // Nothing if the thread runs, or is in another system call.
  std::optional<Wait> of(const MergedThread& thread);
  // Adds the facts from which analysis tells the owners of plain Locks.
  void describe(Process& process) const;
  // Kept for programs written against 0.1. See ThreadReading::heartbeat.
  bool is_heartbeat(const MergedThread& thread) { return python_ && python_->is_heartbeat(thread); }

 private:
  const ProcessCopy& copy_;
  ThreadDirectory threads_;
  NativeWaits native_;
  std::optional<PythonWaits> python_;
};

}  // namespace unknot
