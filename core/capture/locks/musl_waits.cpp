#include "core/capture/locks/musl_waits.h"

#include <fmt/core.h>

#include "core/capture/locks/musl_locks.h"
#include "core/capture/locks/native_waits.h"

namespace unknot {
namespace {

bool pauses(const CopiedThread& thread) {
  const auto& registers = thread.native.registers;
  return registers && registers->system_call && name_of(*registers->system_call) == "pause";
}

// If no thread will ever run again and just one other waits for another mutex, that one is in the way.
std::optional<Releaser> likely_holder(const ProcessCopy& copy, const CopiedThread& waiter, Address mutex) {
  const CopiedThread* holder = nullptr;
  for (size_t i = 0; i < copy.threads.size(); ++i) {
    const auto& lock = copy.locks.by_thread[i];
    if (!lock && pauses(copy.threads[i])) continue;
    if (!lock || lock->futex.timed || lock->futex.shared) return std::nullopt;
    const auto other = musl::mutex_at(*copy.frozen, lock->futex);
    if (!other || other->address == mutex) continue;
    if (holder != nullptr) return std::nullopt;
    holder = &copy.threads[i];
  }
  if (copy.threads.size() == 1) holder = &waiter;
  if (holder == nullptr) return std::nullopt;
  return Releaser{.tid = holder->native.tid,
                  .certainty = Certainty::likely,
                  .basis = fmt::format("musl's plain mutex records no owner, but {}",
                                       holder == &waiter ? "there is no other thread"
                                                         : "no thread can run, and only this one is stuck "
                                                           "at another mutex")};
}

}  // namespace

bool runs_on_musl(Memory& memory, const CopiedThread& thread) {
  const auto& registers = thread.native.registers;
  return registers && musl::tid_in_descriptor(memory, registers->thread_pointer);
}

Wait musl_wait(const ProcessCopy& copy, ThreadDirectory& threads, const MergedThread& waiter,
               const FutexWait& futex) {
  FrozenMemory& memory = *copy.frozen;
  const auto is_in = [&](std::string_view part) { return waiting_frame(waiter.native, part).has_value(); };
  if (const auto tid = musl::tid_in_descriptor(*copy.memory, musl::joined_descriptor(futex))) {
    Wait wait{.kind = WaitKind::join, .address = futex.word};
    if (const CopiedThread* joined = threads.with_inner_tid(*tid)) {
      wait.releasers.push_back(
          {.tid = joined->native.tid, .basis = "pthread_join waits on that thread's descriptor"});
    }
    return wait;
  }
  if (is_in("pthread_rwlock_")) return {.kind = WaitKind::rwlock, .address = futex.word};
  if (const auto mutex = musl::mutex_at(memory, futex)) {
    Wait wait{.kind = WaitKind::mutex, .address = mutex->address};
    if (mutex->owner == 0) {
      if (auto holder = likely_holder(copy, *waiter.thread, mutex->address))
        wait.releasers.push_back(*holder);
    } else if ((is_in("pthread_mutex_") && !mutex->shared) ||
               threads.with_inner_tid(mutex->owner) != nullptr) {
      const std::string basis = fmt::format("the mutex records its owner, thread {}", mutex->owner);
      wait.releasers.push_back(threads.owner_by_tid(mutex->owner, *waiter.thread, basis));
    }
    return wait;
  }
  const WaitKind kind = is_in("pthread_cond_")                 ? WaitKind::condition
                        : musl::semaphore_value(memory, futex) ? WaitKind::semaphore
                                                               : WaitKind::futex;
  return {.kind = kind, .address = futex.word};
}

}  // namespace unknot
