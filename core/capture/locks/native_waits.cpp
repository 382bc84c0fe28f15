#include "core/capture/locks/native_waits.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/capture/limits.h"
#include "core/capture/locks/glibc_locks.h"
#include "core/capture/locks/musl_waits.h"
#include "core/names/demangle.h"

namespace unknot {
namespace {

bool is_in(const NativeStack& stack, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](auto part) { return waiting_frame(stack, part).has_value(); });
}

// Other libraries, such as OpenMP's and Rust's, make their futex calls themselves or through syscall().
bool waits_in_libc(const NativeStack& stack) {
  return !stack.frames.empty() && is_in_libc(stack.frames.front()) &&
         stack.frames.front().symbol != "syscall";
}

}  // namespace

std::optional<size_t> waiting_frame(const NativeStack& stack, std::string_view part) {
  for (size_t i = 0; i < std::min(stack.frames.size(), limits::lock_function_frames); ++i) {
    if (stack.frames[i].signal_trampoline) break;
    if (stack.frames[i].symbol.view().find(part) != std::string_view::npos) return i;
  }
  return std::nullopt;
}

Wait NativeWaits::of(const MergedThread& waiter, const FutexWait& futex) {
  std::optional<Wait> wait;
  if (runs_on_musl(*copy_.memory, *waiter.thread)) wait = musl_wait(copy_, threads_, waiter, futex);
  if (!wait) wait = as_join(waiter, futex);
  if (!wait) wait = as_rwlock(waiter, futex);
  if (!wait) wait = as_mutex(waiter, futex);
  if (!wait) wait = as_initialisation(waiter, futex);
  if (!wait) wait = without_owner(waiter, futex);
  wait->timed = futex.timed;
  if (wait->kind != WaitKind::join) add_name(*wait);
  return *wait;
}

// Without debug info this wait has no named frame: pthread_join ends in a jump.
std::optional<Wait> NativeWaits::as_join(const MergedThread& waiter, const FutexWait& futex) {
  const CopiedThread* joined = threads_.with_descriptor_around(futex.word);
  if (joined == nullptr || joined == waiter.thread) return std::nullopt;
  if (joined != threads_.with_inner_tid(futex.expected) && !glibc::awaits_thread_state(futex) &&
      !is_in(waiter.native, {"join"})) {
    return std::nullopt;
  }
  return Wait{
      .kind = WaitKind::join,
      .address = futex.word,
      .releasers = {{.tid = joined->native.tid, .basis = "pthread_join waits on that thread's descriptor"}},
  };
}

std::optional<Wait> NativeWaits::as_rwlock(const MergedThread& waiter, const FutexWait& futex) {
  if (!is_in(waiter.native, {"pthread_rwlock_"})) return std::nullopt;
  const auto lock = glibc::rwlock_at(memory_, futex, is_in(waiter.native, {"wrlock"}));
  Wait wait{.kind = WaitKind::rwlock, .address = lock ? lock->address : futex.word};
  if (lock && lock->owner != 0 && (!lock->shared || threads_.with_inner_tid(lock->owner) != nullptr)) {
    const std::string basis = fmt::format("the lock records its writer, thread {}", lock->owner);
    wait.releasers.push_back(threads_.owner_by_tid(lock->owner, *waiter.thread, basis));
  }
  return wait;
}

std::optional<Wait> NativeWaits::as_mutex(const MergedThread& waiter, const FutexWait& futex) {
  const bool named = is_in(waiter.native, {"pthread_mutex_"});
  // glibc never waits through syscall(). Rust does, on the same values, and keeps the guarded data beside
  // them.
  if (!named && !waiter.native.frames.empty() && waiter.native.frames.front().symbol == "syscall")
    return std::nullopt;
  Wait wait{.kind = WaitKind::mutex, .address = futex.word};
  if (const auto mutex = glibc::mutex_at(memory_, futex); mutex && mutex->owner != 0) {
    // The shape alone is enough to name a thread that exists, but not to say that one has gone.
    if ((named && !mutex->shared) || threads_.with_inner_tid(mutex->owner) != nullptr) {
      const std::string basis = fmt::format("the mutex records its owner, thread {}", mutex->owner);
      wait.releasers.push_back(threads_.owner_by_tid(mutex->owner, *waiter.thread, basis));
    }
  }
  // The lower half of a stream's owner can look like a mutex's.
  if (!named && wait.releasers.empty() && waits_in_libc(waiter.native)) {
    const auto owner = glibc::stream_lock_owner(memory_, futex);
    if (const CopiedThread* thread = owner ? threads_.with_ident(*owner) : nullptr) {
      wait.releasers.push_back({.tid = thread->native.tid, .basis = "the stream's lock records its owner"});
    }
  }
  return named || !wait.releasers.empty() ? std::optional(wait) : std::nullopt;
}

std::optional<Wait> NativeWaits::as_initialisation(const MergedThread& waiter, const FutexWait& futex) {
  Wait wait{.address = futex.word};
  std::optional<Releaser> runner;
  if (const auto guard = waiting_frame(waiter.native, "__cxa_guard_acquire")) {
    wait.kind = WaitKind::static_initialisation;
    if (*guard + 1 < waiter.native.frames.size()) {
      runner = initialisers_.of_static(futex.word, waiter.native.frames[*guard + 1]);
    }
  } else if (waits_in_libc(waiter.native) && !is_in(waiter.native, {"pthread_cond_", "pthread_barrier_"}) &&
             glibc::is_running_once(memory_, futex)) {
    wait.kind = WaitKind::once;
    runner = initialisers_.of_once(futex.word);
  } else {
    return std::nullopt;
  }
  if (runner) wait.releasers.push_back(*runner);
  return wait;
}

Wait NativeWaits::without_owner(const MergedThread& waiter, const FutexWait& futex) {
  const NativeStack& stack = waiter.native;
  const WaitKind kind = is_in(stack, {"pthread_cond_"})                                  ? WaitKind::condition
                        : is_in(stack, {"_M_futex_wait_until"})                          ? WaitKind::future
                        : waits_in_libc(stack) && glibc::semaphore_value(memory_, futex) ? WaitKind::semaphore
                                                                                         : WaitKind::futex;
  return {.kind = kind, .address = futex.word};
}

void NativeWaits::add_name(Wait& wait) {
  const auto [known, is_new] = symbols_.try_emplace(*wait.address);
  if (is_new) known->second = target_.symbol_at(*wait.address);
  const std::optional<Symbol>& symbol = known->second;
  if (!symbol) return;
  if (wait.kind == WaitKind::mutex && symbol->name.view().starts_with("_rtld_")) {
    wait.kind = WaitKind::loader_lock;
    return;
  }
  std::string name = demangle(symbol->name.view()).value_or(symbol->name.str());
  constexpr std::string_view guard_prefix = "guard variable for ";
  if (name.starts_with(guard_prefix)) name.erase(0, guard_prefix.size());
  // One structure may hold several locks. The other kinds' futexes lie somewhere inside them anyway.
  const bool is_lock = wait.kind == WaitKind::mutex || wait.kind == WaitKind::rwlock;
  if (is_lock && symbol->address != wait.address)
    name += fmt::format("+{:#x}", *wait.address - symbol->address);
  wait.name = Text(name);
}

}  // namespace unknot
