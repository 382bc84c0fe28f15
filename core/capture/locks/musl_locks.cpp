#include "core/capture/locks/musl_locks.h"

namespace unknot::musl {
namespace {

constexpr uint32_t largest_tid = 1U << 22;
constexpr uint32_t has_waiters = 1U << 31;

// The start of `struct pthread`, as it is from musl 1.2.2 on.
struct Descriptor {
  Address self, thread_variables, previous, next;
  uint64_t system_info, canary;
  uint32_t tid, error_number, detach_state;
};

struct Mutex {
  uint32_t type, word, waiters;
};

struct Semaphore {
  uint32_t value, waiters, is_private;
};

}  // namespace

std::optional<ThreadId> tid_in_descriptor(Memory& memory, Address descriptor) {
  const auto thread = descriptor ? memory.read<Descriptor>(descriptor) : std::nullopt;
  // glibc's starts with its own address too, but is in no ring of others that do.
  if (!thread || thread->self != descriptor || !thread->next || memory.follow(thread->next) != thread->next)
    return std::nullopt;
  return thread->tid > 0 && thread->tid <= largest_tid ? std::optional<ThreadId>(thread->tid) : std::nullopt;
}

Address joined_descriptor(const FutexWait& futex) { return futex.word - offsetof(Descriptor, detach_state); }

std::optional<glibc::OwnedLock> mutex_at(Memory& memory, const FutexWait& futex) {
  constexpr uint32_t with_owner = 15, shared = 128, tid_bits = 0x3FFFFFFF, busy = 16;
  const Address address = futex.word - offsetof(Mutex, word);
  const auto mutex = memory.read<Mutex>(address);
  if (!mutex || address.value() % sizeof(Address) != 0 || (mutex->type & ~(with_owner | shared)) != 0)
    return std::nullopt;
  const bool is_awaited = (futex.expected & has_waiters) != 0 && mutex->waiters - 1 < largest_tid;
  if (!is_awaited && !futex.inherits_priority) return std::nullopt;
  const bool records_owner = (mutex->type & with_owner) != 0;
  const uint32_t owner = records_owner ? mutex->word & tid_bits : 0;
  if (owner > largest_tid || (!records_owner && futex.expected != (has_waiters | busy))) return std::nullopt;
  return glibc::OwnedLock{address, owner, (mutex->type & shared) != 0};
}

// While it is awaited its value is -1, or from musl 1.2.4 on the sign bit alone.
std::optional<uint32_t> semaphore_value(Memory& memory, const FutexWait& futex) {
  constexpr uint32_t private_flag = 128;
  const auto semaphore = memory.read<Semaphore>(futex.word);
  if (!semaphore || (futex.expected != UINT32_MAX && futex.expected != has_waiters)) return std::nullopt;
  if (semaphore->waiters - 1 >= largest_tid || semaphore->is_private != (futex.shared ? 0 : private_flag))
    return std::nullopt;
  return semaphore->value == UINT32_MAX ? 0 : semaphore->value & ~has_waiters;
}

}  // namespace unknot::musl
