#include "core/capture/locks/glibc_locks.h"

#include "core/target/processor/processor.h"

namespace unknot::glibc {
namespace {

constexpr uint32_t largest_tid = 1U << 22;

struct Mutex {
  uint32_t word, count, owner, users, kind, spins;
  Address previous, next;
};

struct Rwlock {
  uint32_t readers, writers, phase_futex, writers_futex;
  uint64_t unused;
  uint32_t writer, shared;
};

// Up to 2.24.
struct QueuedRwlock {
  uint32_t guard, readers, readers_futex, writers_futex, queued_readers, queued_writers, writer, shared;
};

struct StreamLock {
  uint32_t word, count;
  uint64_t owner;
};

struct Semaphore {
  uint32_t value, waiters, shared;
};

// Up to 2.20.
struct UnpackedSemaphore {
  uint32_t value, is_private;
  uint64_t waiters;
};

constexpr uint32_t private_flag = 128;

// Readers and writers each wait on a counter of their own.
std::optional<OwnedLock> queued_rwlock_at(Memory& memory, const FutexWait& futex, bool waits_to_write) {
  const Address address = futex.word - (waits_to_write ? offsetof(QueuedRwlock, writers_futex)
                                                       : offsetof(QueuedRwlock, readers_futex));
  const auto lock = memory.read<QueuedRwlock>(address);
  if (!lock || address.value() % alignof(Rwlock) != 0) return std::nullopt;
  const uint32_t queued = waits_to_write ? lock->queued_writers : lock->queued_readers;
  if (queued == 0 || queued > largest_tid || lock->guard > 2 || lock->writer > largest_tid)
    return std::nullopt;
  return OwnedLock{address, lock->writer, lock->shared != 0};
}

}  // namespace

void keep_lock_words(Memory& memory, Address futex) {
  memory.read<uint32_t>(futex - offsetof(Rwlock, writers_futex));
  memory.read<Mutex>(futex);
}

std::optional<OwnedLock> mutex_at(Memory& memory, const FutexWait& futex) {
  constexpr uint32_t robust = 16, inherits_priority = 32, has_ceiling = 64, shared = 128, all_kinds = 0x3F3;
  constexpr uint32_t contended = 2, tid_bits = 0x3FFFFFFF, ceiling_bits = 0xFFF80000,
                     inconsistent = INT32_MAX;
  auto mutex = memory.read<Mutex>(futex.word);
  if (!mutex || futex.word.value() % alignof(Mutex) != 0) return std::nullopt;
  // Who takes over from a dead owner is in the word alone, until it calls pthread_mutex_consistent.
  if ((mutex->kind & robust) != 0 && mutex->owner == inconsistent) mutex->owner = mutex->word & tid_bits;
  if ((mutex->kind & ~all_kinds) != 0 || mutex->owner > largest_tid) return std::nullopt;
  bool held = mutex->users > 0;
  if ((mutex->kind & (robust | inherits_priority)) != 0) {
    held &= (mutex->word & tid_bits) == mutex->owner;
  } else {
    const uint32_t state_bits = (mutex->kind & has_ceiling) != 0 ? ~ceiling_bits : UINT32_MAX;
    const uint32_t state = mutex->word & state_bits;
    if ((futex.expected & state_bits) != contended || state > contended || mutex->previous || mutex->next) {
      return std::nullopt;
    }
    held &= state != 0;
  }
  return OwnedLock{futex.word, held ? mutex->owner : 0, (mutex->kind & shared) != 0};
}

std::optional<OwnedLock> rwlock_at(Memory& memory, const FutexWait& futex, bool waits_to_write) {
  constexpr uint32_t taken_and_awaited = 3, write_phase_and_locked = 3, readers_wait = 4;
  // A writer waits behind another writer on one word, and for the readers to leave on another.
  const bool behind_writer = futex.expected == taken_and_awaited;
  const Address address = futex.word - (waits_to_write && behind_writer   ? offsetof(Rwlock, writers_futex)
                                        : waits_to_write || behind_writer ? offsetof(Rwlock, phase_futex)
                                                                          : offsetof(Rwlock, readers));
  const auto lock = memory.read<Rwlock>(address);
  const bool is_awaited = address != futex.word || (futex.expected & readers_wait) != 0;
  if (!lock || address.value() % alignof(Rwlock) != 0 || !is_awaited || lock->unused != 0 ||
      lock->shared > 1 || lock->writer > largest_tid) {
    return queued_rwlock_at(memory, futex, waits_to_write);
  }
  const bool written = (lock->readers & write_phase_and_locked) == write_phase_and_locked;
  return OwnedLock{address, written ? lock->writer : 0, lock->shared != 0};
}

std::optional<uint64_t> stream_lock_owner(Memory& memory, const FutexWait& futex) {
  const auto lock = memory.read<StreamLock>(futex.word);
  if (!lock || futex.expected != 2 || lock->word == 0 || lock->word > 2) return std::nullopt;
  return glibc::tid_in_descriptor(memory, Address(lock->owner)) ? std::optional(lock->owner) : std::nullopt;
}

std::optional<uint32_t> semaphore_value(Memory& memory, const FutexWait& futex) {
  const auto semaphore = memory.read<Semaphore>(futex.word);
  if (!semaphore || futex.expected != 0 || futex.word.value() % sizeof(uint64_t) != 0) return std::nullopt;
  const auto fits = [](uint64_t waiters, uint32_t flag) {
    return waiters > 0 && waiters <= largest_tid && (flag & ~private_flag) == 0;
  };
  if (fits(semaphore->waiters, semaphore->shared)) return semaphore->value;
  const auto old = memory.read<UnpackedSemaphore>(futex.word);
  const bool is_old = old && fits(old->waiters, old->is_private) && (old->is_private == 0) == futex.shared;
  return is_old ? std::optional(old->value) : std::nullopt;
}

// From 2.43 on, pthread_join waits on such a state. Before, it waits on the tid.
bool awaits_thread_state(const FutexWait& futex) {
  constexpr uint32_t exiting = 1, joinable = 2;
  return futex.shared && (futex.expected == exiting || futex.expected == joinable);
}

// The upper bits count forks. A recent glibc's conditions wait on such values too.
bool is_running_once(Memory& memory, const FutexWait& futex) {
  return !futex.timed && !futex.by_bitset && (futex.expected & 3) == 1 &&
         memory.read<uint32_t>(futex.word) == futex.expected;
}

std::optional<ThreadId> tid_in_descriptor(Memory& memory, Address descriptor) {
  for (const Processor* processor : known_processors()) {
    const auto slot = descriptor ? processor->tid_slot(memory, descriptor) : std::nullopt;
    if (!slot) continue;
    const uint32_t tid = memory.read<uint32_t>(*slot).value_or(0);
    return tid > 0 && tid <= largest_tid ? std::optional<ThreadId>(tid) : std::nullopt;
  }
  return std::nullopt;
}

bool is_in_descriptor(Address word, Address descriptor) {
  constexpr uint64_t descriptor_bytes = 0x900;
  return AddressRange{descriptor, descriptor + descriptor_bytes}.contains(word);
}

}  // namespace unknot::glibc
