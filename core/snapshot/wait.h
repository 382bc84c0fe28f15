// What a blocked thread waits for, and who can end that.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/address.h"
#include "core/base/text.h"

namespace unknot {

// Proven is read from memory or the kernel; likely is inferred.
enum class Certainty : uint8_t { proven, likely };

enum class WaitKind : uint8_t {
  // With an owner.
  gil,
  mutex,
  rwlock,
  join,
  once,
  static_initialisation,
  loader_lock,
  python_lock,
  python_rlock,
  import_lock,
  // Without one: anybody may end these.
  condition,
  event,
  queue,
  future,
  semaphore,
  futex,
  // In the kernel.
  child,
  pipe_read,
  pipe_write,
  file_lock,
  socket,
  file,
  poll,
  sleep,
  signal,
};

constexpr bool is_lock(WaitKind kind) { return kind < WaitKind::condition; }
// A lock of the program or of a library, unlike the GIL and a thread's end.
constexpr bool is_program_lock(WaitKind kind) {
  return is_lock(kind) && kind != WaitKind::gil && kind != WaitKind::join;
}
constexpr bool is_kernel_wait(WaitKind kind) { return kind >= WaitKind::child; }

enum class Presence : uint8_t { present, exited, left_by_fork };

// Someone who can end a wait, such as a lock's owner or the process at a pipe's other end.
struct Releaser {
  std::optional<ProcessId> pid;  // Missing for the waiter's own process.
  std::optional<ThreadId> tid;   // Missing if any thread of that process could.
  Presence presence = Presence::present;
  Certainty certainty = Certainty::proven;
  std::string basis;  // How we know, in words that serve as evidence.

  bool operator==(const Releaser&) const = default;
};

enum class QueueOperation : uint8_t { get, put, join };

struct QueueState {
  QueueOperation operation = QueueOperation::get;
  // Of a queue.Queue: its items, and how many lack their task_done().
  std::optional<int64_t> items;
  std::optional<int64_t> unfinished;

  bool operator==(const QueueState&) const = default;
};

enum class CallbackKind : uint8_t { signal_handler, weakref_callback };

// A Python frame that the interpreter called in the middle of other code, as its arguments show.
struct Callback {
  CallbackKind kind = CallbackKind::signal_handler;
  int frame = 0;

  bool operator==(const Callback&) const = default;
};

struct Wait {
  WaitKind kind = WaitKind::futex;
  std::optional<Address> address;   // Of the lock.
  Text name;                        // The lock's variable or symbol, a path, or a peer's address.
  bool timed = false;               // A timeout lets the program go on. The GIL's retry is none.
  std::vector<Releaser> releasers;  // Empty if unknown.
  bool needs_all = false;           // Every releaser must act, not just one.

  std::vector<Address> futures;  // Those that it waits for, if all are among the process's.
  bool needs_all_futures = false;
  std::optional<Address> pool;  // One of the process's, whose workers it waits for.
  bool operator==(const Wait&) const = default;
  bool enters_with = false;  // It takes a plain Lock for a `with` statement. Read only beside plain_locks.
  bool woken = false;        // What it waits for has happened, and the thread has yet to run.

  std::optional<QueueState> queue;
  std::optional<Callback> callback;  // The innermost that a wait for a lock is inside of.
};

}  // namespace unknot
