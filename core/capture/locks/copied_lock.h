// What is copied of a thread's wait on a futex while the target is stopped.
#pragma once

#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "core/python/frames.h"
#include "core/snapshot/wait.h"
#include "core/target/memory.h"
#include "core/target/system_calls.h"

namespace unknot {

// A frame that is inside `with` on a lock that records no owner.
struct LockHolder {
  size_t state = 0;  // Among the copy's thread states.
  size_t depth = 0;  // Of the thread's frame that has the statement, or that called the generator with it.
  python::PythonFrame frame;
};

// One of the interpreter's locks.
struct PythonLock {
  WaitKind kind = WaitKind::python_lock;
  Address address;               // Of its object, if it has one.
  uint64_t owner = 0;            // The threading.get_ident() that it records.
  Address owner_state;           // Or the thread state.
  Text module;                   // Of a module's import lock.
  bool needs_inference = false;  // It is held, and records neither.
};

// By thread state: whether that worker runs one of the awaited futures, or only could take one up.
using PoolWorkers = std::map<Address, bool>;

struct CopiedLock {
  FutexWait futex;  // The words around it stay in the copy's memory as they were.
  std::optional<PythonLock> python;
  PoolWorkers pool_workers;  // Only for callers of PoolFutures. Capture records a wait's `futures` instead.

  // False if the word cannot be read.
  bool word_has_changed(Memory& copy) const {
    return copy.read<uint32_t>(futex.word).value_or(futex.expected) != futex.expected;
  }
};

struct CopiedLocks {
  std::vector<std::optional<CopiedLock>> by_thread;
  // For the locks that need inference, by their address. The global import lock has none up to 3.11.
  std::unordered_map<Address, std::vector<LockHolder>> holders;
};

}  // namespace unknot
