#include "core/capture/locks/lock_holders.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/file.h"
#include "core/capture/locks/python_lock_finder.h"
#include "core/capture/locks/python_waits.h"
#include "core/python/dict.h"
#include "core/python/line_table.h"
#include "core/python/values/evaluate.h"

namespace unknot {
namespace {

using python::PythonFrame;
using python::ThreadState;

bool is_in_threading(const PythonFrame& frame) { return frame.code->file.view().ends_with("threading.py"); }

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

bool PythonWaits::is_heartbeat(const MergedThread& thread) {
  return thread.states.size() == 1 && LockHolders(copy_, system_, threads_, objects_, locals_, references_)
                                          .is_heartbeat(*thread.states.front());
}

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
  const LockHolder* holder = nullptr;
  for (const LockHolder& candidate : candidates) {
    if (lock && has_let_go(lock, candidate)) continue;
    if (holder != nullptr && holder->state != candidate.state) return {};
    if (holder == nullptr) holder = &candidate;
  }
  if (holder == nullptr) {
    if (!lock) return {};
    if (auto manual = manual_holder_of(lock)) return {std::move(manual)};
    return {.nobody_can_release = candidates.empty() && all_threads_are_stuck()};
  }
  if (lock && another_handles_by_hand(lock, holder->state)) return {};

  const python::Code& code = *holder->frame.code;
  const std::string basis = fmt::format("it is inside `with` on that lock, in {} ({}:{})", code.name.view(),
                                        base_name(code.file.view()), line_of(holder->frame));
  auto owner = threads_.owner_by_state(copy_.python.threads[holder->state].address, basis);
  if (owner) owner->certainty = Certainty::likely;
  return {owner};
}

const std::vector<CodeLine>& LockHolders::lines_of(const PythonFrame& frame) {
  const auto [known, is_new] = lines_.try_emplace({frame.code->address, frame.offset});
  if (is_new) known->second = body_of(sources_, *frame.code, line_of(frame));
  return known->second;
}

Address LockHolders::lock_named(const PythonFrame& frame, std::string_view expression) {
  std::string source(expression);
  // As in forks[left]. An expression takes only a literal there.
  if (const size_t open = source.find('['), close = source.find(']'); open < close && close < source.size()) {
    const auto key = python::evaluate(types_, &frame, source.substr(open + 1, close - open - 1));
    if (key) source.replace(open + 1, close - open - 1, *key);
  }
  const Address object = python::object_named(types_, frame, source);
  return objects_.type_name(object) == "Condition" ? python::attribute(objects_, object, "_lock") : object;
}

void LockHolders::find_manual_holders() {
  auto& holders = manual_holders_.emplace();
  for (size_t state = 0; state < copy_.python.threads.size(); ++state) {
    const auto& frames = copy_.python.threads[state].stack.frames;
    for (size_t depth = 0; depth < frames.size(); ++depth) {
      const PythonFrame& frame = frames[depth];
      if (is_in_threading(frame) || !references_.mentions(*frame.code, release_)) continue;
      for (const auto& [lock, line] : open_acquisitions(lines_of(frame), line_of(frame))) {
        holders[lock_named(frame, lock)].push_back({{state, depth, frame}, line});
      }
    }
  }
}

std::optional<Releaser> LockHolders::manual_holder_of(Address lock) {
  if (!manual_holders_) find_manual_holders();
  const ManualHolder* found = nullptr;
  for (const ManualHolder& candidate : (*manual_holders_)[lock]) {
    if (has_let_go(lock, candidate.holder)) continue;
    if (found != nullptr && found->holder.state != candidate.holder.state) return std::nullopt;
    found = &candidate;
  }
  if (found == nullptr || another_handles_by_hand(lock, found->holder.state)) return std::nullopt;
  const ThreadState& state = copy_.python.threads[found->holder.state];
  // To acquire a Lock twice is the usual way to wait until another thread releases it.
  const CopiedLock* wait = wait_of(state);
  if (wait != nullptr && wait->python && wait->python->address == lock) return std::nullopt;

  const python::Code& code = *found->holder.frame.code;
  auto owner = threads_.owner_by_state(
      state.address, fmt::format("it is between acquire() and release() of that lock, in {} ({}:{})",
                                 code.name.view(), base_name(code.file.view()), found->line));
  if (owner) owner->certainty = Certainty::likely;
  return owner;
}

bool LockHolders::is_heartbeat(const ThreadState& state) {
  const auto& frames = state.stack.frames;
  const auto own = std::ranges::find_if_not(frames, is_in_threading);
  if (state.stack.damaged || own == frames.end() || own + 1 == frames.end()) return false;
  return std::all_of(own + 1, frames.end(), is_in_threading) &&
         only_keeps_time(lines_of(*own), line_of(*own)) && !is_joined(state);
}

// Its end would then let another thread go on.
bool LockHolders::is_joined(const ThreadState& state) const {
  return std::ranges::any_of(copy_.locks.by_thread, [&](const std::optional<CopiedLock>& wait) {
    return wait && wait->python && wait->python->kind == WaitKind::join &&
           (wait->python->owner_state == state.address || wait->python->owner == state.ident);
  });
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
        if (is_in_threading(frame)) continue;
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

// Whether every Python thread but a heartbeat waits without a timeout for one Lock, or for another thread's
// end.
bool LockHolders::all_threads_are_stuck() {
  const auto is_stuck = [&](const ThreadState& state) {
    const CopiedLock* wait = wait_of(state);
    if (awaits_connection(state) || is_heartbeat(state)) return true;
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
    return !is_in_threading(frame) && references_.mentions(*frame.code, acquire_);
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
