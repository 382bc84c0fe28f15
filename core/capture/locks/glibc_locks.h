// glibc's locks, each told by its shape. Programs embed them, so their sizes do not change.
#pragma once

#include <optional>

#include "core/target/memory.h"
#include "core/target/system_calls.h"

namespace unknot::glibc {

// Reads all that the functions below will, so that a cache holds it.
void keep_lock_words(Memory& memory, Address futex);

struct OwnedLock {
  Address address;
  ThreadId owner = 0;   // In the target's PID namespace; 0 if none is recorded.
  bool shared = false;  // The owner may be in another process.
};

// Each gives nothing unless the futex and the words around it fit.
std::optional<OwnedLock> mutex_at(Memory& memory, const FutexWait& futex);
// The owner is the writer. Readers are not recorded.
std::optional<OwnedLock> rwlock_at(Memory& memory, const FutexWait& futex, bool waits_to_write);
// The pthread_t that holds a FILE's lock, as in flockfile.
std::optional<uint64_t> stream_lock_owner(Memory& memory, const FutexWait& futex);
// A semaphore with a waiter has this value.
std::optional<uint32_t> semaphore_value(Memory& memory, const FutexWait& futex);
bool awaits_thread_state(const FutexWait& futex);
bool is_running_once(Memory& memory, const FutexWait& futex);

// The tid in a thread's descriptor, which is in the target's own PID namespace whatever the source.
std::optional<ThreadId> tid_in_descriptor(Memory& memory, Address descriptor);
// Whether pthread_join waits on this word for the thread that has the descriptor.
bool is_in_descriptor(Address word, Address descriptor);

}  // namespace unknot::glibc
