#include "core/capture/locks/lock_waits.h"

#include <algorithm>

#include "core/capture/locks/musl_waits.h"

namespace unknot {
namespace {

bool is_forked(const ProcessCopy& copy, System& system) {
  if (const auto status = copy.info.pid ? system.process_status(*copy.info.pid) : std::nullopt) {
    return status->forked;
  }
  if (copy.info.forked) return true;
  // Without the kernel's word: a multiprocessing worker runs on top of the frames that forked it.
  return std::ranges::any_of(copy.python.threads, [&](const python::ThreadState& state) {
    return copy.markers->shows_forked_worker(state.stack.frames);
  });
}

}  // namespace

LockWaits::LockWaits(Target& target, System& system, const ProcessCopy& copy,
                     std::span<const MergedThread> threads)
    : copy_(copy), threads_(copy, threads, is_forked(copy, system)), native_(target, copy, threads_) {
  if (copy.runtime) python_.emplace(copy, system, threads_);
}

void LockWaits::describe(Process& process) const {
  process.forked = threads_.forked();
  for (const auto& [address, uses] : copy_.lock_uses.by_lock) {
    PlainLock& lock = process.plain_locks.emplace_back();
    if (address) lock.address = address;
    lock.all_frames_read = copy_.lock_uses.all_frames_read;
    for (const auto& [state, facts] : uses) {
      LockUse& use = lock.uses.emplace_back(facts);
      const CopiedThread* thread = threads_.with_state(copy_.python.threads[state].address);
      if (thread == nullptr) continue;
      const auto& wait = copy_.locks.by_thread[thread - copy_.threads.data()];
      use.tid = thread->native.tid;
      use.waits_for_it = wait && wait->python && wait->python->address == address;
    }
  }
  std::ranges::sort(process.plain_locks, {}, &PlainLock::address);
}

std::optional<Wait> LockWaits::of(const MergedThread& thread) {
  if (thread.thread == nullptr) return std::nullopt;
  const NativeThread& native = thread.thread->native;
  const bool signalled = copy_.info.signal && copy_.info.signal->tid == native.tid;
  const bool in_call = native.registers && native.registers->system_call;
  const auto& frames = thread.native.frames;
  const auto handler_end = std::ranges::find(frames, true, &NativeFrame::signal_trampoline);
  // Its call is then the one that the handler interrupted, and so are the frames that tell of it.
  if (signalled && copy_.handler_passed_over && handler_end != frames.end()) {
    MergedThread interrupted = thread;
    interrupted.native.frames.assign(handler_end + 1, frames.end());
    return of(interrupted);
  }
  const auto& lock = copy_.locks.by_thread[thread.thread - copy_.threads.data()];
  if (lock && lock->python) return python_->of(thread, *lock);

  // The futex does not give the GIL away in 3.6, nor on musl, whose waiters sleep on their own stacks.
  if (python_ && (lock ? copy_.runtime->running_thread || runs_on_musl(*copy_.memory, *thread.thread)
                       : !in_call && !signalled)) {
    if (auto wait = python_->gil_wait_by_frames(thread)) return wait;
  }
  if (!lock) return std::nullopt;
  Wait wait = native_.of(thread, lock->futex);
  // A thread that has been woken stays inside of the call until it gets a CPU, as when a joined one ends.
  const bool has_changed = lock->word_has_changed(*copy_.frozen);
  if (wait.kind == WaitKind::futex && has_changed) return std::nullopt;
  // A lock's word also changes as others queue for it.
  wait.woken = has_changed && !is_lock(wait.kind);
  return wait;
}

}  // namespace unknot
