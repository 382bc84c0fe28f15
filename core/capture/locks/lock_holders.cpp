#include "core/capture/locks/lock_holders.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/file.h"
#include "core/capture/locks/python_lock_finder.h"
#include "core/python/dict.h"
#include "core/python/line_table.h"

namespace unknot {
namespace {

using python::PythonFrame;
using python::ThreadState;

bool is_blocked_on_lock(const CopiedLock* wait) {
  if (wait == nullptr || !wait->python || wait->futex.timed) return false;
  return wait->python->kind == WaitKind::python_lock || wait->python->kind == WaitKind::python_rlock;
}

// A worker that has put anything in a multiprocessing.Queue has such a thread, which holds no lock while
// idle.
bool feeds_queue(const ThreadState& state) {
  const auto& frames = state.stack.frames;
  return frames.size() > 1 && runs(frames[1], "multiprocessing/queues.py", "_feed");
}

// One that has sent a tensor has this one, which hands out descriptors and takes no Lock.
bool awaits_connection(const ThreadState& state) {
  const auto& frames = state.stack.frames;
  return !frames.empty() && runs(frames.front(), "socket.py", "accept") &&
         std::ranges::any_of(frames, [](const PythonFrame& frame) {
           return runs(frame, "multiprocessing/resource_sharer.py", "_serve");
         });
}

}  // namespace

std::optional<Releaser> LockHolders::owner_of(Address lock, const MergedThread& waiter) {
  const auto [known, is_new] = verdicts_.try_emplace(lock);
  if (is_new) known->second = judge(lock);
  const auto& [holder, nobody_can_release] = known->second;
  if (holder || !nobody_can_release || waiter.python.empty()) return holder;

  // `with` shows that it is a mutex. After acquire() a signal handler or a native callback may be meant to
  // release it, though hardly in a process that fork has left with one thread.
  const bool used_as_mutex = enters_with(waiter.python.front());
  if (threads_.forked() && (used_as_mutex || copy_.threads.size() == 1)) {
    return Releaser{
        .presence = Presence::left_by_fork,
        .certainty = Certainty::likely,
        .basis = "the Lock is held, but by no thread here: fork copies locks, but only one thread"};
  }
  if (!used_as_mutex) return std::nullopt;
  return Releaser{
      .presence = Presence::exited,
      .certainty = Certainty::likely,
      .basis = "the Lock is held, but no thread is inside `with` on it, and none is free to release it"};
}

bool LockHolders::enters_with(const PythonFrame& frame) {
  if (!references_.mentions(*frame.code, acquire_)) return true;
  const auto line = sources_.line(frame.code->file, line_of(frame));
  if (!line || sources_.has_changed(*frame.code, line_of(frame))) return false;
  if (line->find("acquire") != std::string_view::npos) return false;
  const size_t start = line->find_first_not_of(" \t");
  return start != std::string_view::npos && line->substr(start).starts_with("with ");
}

LockHolders::Verdict LockHolders::judge(Address lock) {
  const std::vector<LockHolder>& candidates = copy_.locks.holders.at(lock);
  if (candidates.empty()) return {.nobody_can_release = lock && all_threads_are_stuck()};
  const LockHolder* holder = nullptr;
  for (const LockHolder& candidate : candidates) {
    if (lock && has_let_go(lock, candidate)) continue;
    if (holder != nullptr && holder->state != candidate.state) return {};
    if (holder == nullptr) holder = &candidate;
  }
  if (holder == nullptr || (lock && another_handles_by_hand(lock, holder->state))) return {};

  const python::Code& code = *holder->frame.code;
  const std::string basis = fmt::format("it is inside `with` on that lock, in {} ({}:{})", code.name.view(),
                                        base_name(code.file.view()), line_of(holder->frame));
  auto owner = threads_.owner_by_state(copy_.python.threads[holder->state].address, basis);
  if (owner) owner->certainty = Certainty::likely;
  return {owner};
}

// `with` keeps its slot on the value stack while Condition.wait or release() has given the lock away.
bool LockHolders::has_let_go(Address lock, const LockHolder& holder) {
  const auto inner = std::span(copy_.python.threads[holder.state].stack.frames).first(holder.depth + 1);
  return may_have_released(lock, holder.frame) || std::ranges::any_of(inner, [&](const PythonFrame& frame) {
           if (!runs(frame, "threading.py", "wait")) return may_have_released(lock, frame);
           return python::attribute(objects_, locals_.slot(frame, 0), "_lock") == lock;
         });
}

bool LockHolders::may_have_released(Address lock, const PythonFrame& frame) {
  const python::Code& code = *frame.code;
  if (!references_.mentions(code, release_) || !references_.refers_to(lock, frame)) return false;
  // A release() further down, as in `finally`, has not run yet.
  const int current = frame.offset < 0 ? 0 : line_of(frame);
  if (sources_.has_changed(code, current)) return true;
  for (int number = code.first_line; number <= current; ++number) {
    const auto line = sources_.line(code.file, number);
    if (!line || line->find(".release") != std::string_view::npos) return true;
  }
  return current == 0;
}

// Such a thread may be the true holder, or may be about to release the lock as a signal.
bool LockHolders::another_handles_by_hand(Address lock, size_t holding_state) {
  if (!manual_frames_) {
    manual_frames_.emplace();
    for (size_t i = 0; i < copy_.python.threads.size(); ++i) {
      if (is_blocked_on_lock(wait_of(copy_.python.threads[i]))) continue;
      for (const PythonFrame& frame : copy_.python.threads[i].stack.frames) {
        if (frame.code->file.view().ends_with("threading.py")) continue;
        if (references_.mentions(*frame.code, release_)) manual_frames_->emplace_back(i, &frame);
      }
    }
  }
  return std::ranges::any_of(*manual_frames_, [&](const auto& manual) {
    const auto& [state, frame] = manual;
    const CopiedLock* wait = wait_of(copy_.python.threads[state]);
    const bool wants_it = wait != nullptr && wait->python && wait->python->address == lock;
    return state != holding_state && !wants_it && references_.refers_to(lock, *frame);
  });
}

// Whether every Python thread waits without a timeout for one Lock, or for another thread's end.
bool LockHolders::all_threads_are_stuck() {
  const auto is_stuck = [&](const ThreadState& state) {
    const CopiedLock* wait = wait_of(state);
    if (awaits_connection(state)) return true;
    if (state.stack.damaged || wait == nullptr || !wait->python || wait->futex.timed) return false;
    // A PyMutex is handed over while its next owner, already woken, is still inside of the wait.
    if (copy_.memory->read<uint32_t>(wait->futex.word) != wait->futex.expected) return false;
    if (wait->python->needs_inference || feeds_queue(state)) return true;
    // One that took the Lock by hand would be its holder.
    return wait->python->kind == WaitKind::join && !handles_by_hand(state);
  };
  if (!all_stuck_) {
    all_stuck_ = !copy_.python.damaged && copy_.locks.holders.size() == 1 &&
                 std::ranges::all_of(copy_.python.threads, is_stuck);
  }
  return *all_stuck_;
}

bool LockHolders::handles_by_hand(const ThreadState& state) {
  return std::ranges::any_of(state.stack.frames, [&](const PythonFrame& frame) {
    return !frame.code->file.view().ends_with("threading.py") && references_.mentions(*frame.code, acquire_);
  });
}

const CopiedLock* LockHolders::wait_of(const ThreadState& state) const {
  const CopiedThread* thread = threads_.with_state(state.address);
  if (thread == nullptr) return nullptr;
  const auto& lock = copy_.locks.by_thread[thread - copy_.threads.data()];
  return lock ? &*lock : nullptr;
}

int LockHolders::line_of(const PythonFrame& frame) const {
  const python::Code& code = *frame.code;
  if (frame.offset < 0) return code.first_line;
  return python::line_at(objects_.layout.minor, code.line_table, code.first_line, frame.offset);
}

}  // namespace unknot
