#include "core/capture/locks/python_waits.h"

#include <algorithm>

#include "core/capture/locks/native_waits.h"
#include "core/python/dict.h"
#include "core/python/limits.h"

namespace unknot {
namespace {

using python::PythonFrame;

Address main_module(const python::Objects& objects, const python::Interpreters& python) {
  if (python.threads.empty()) return {};
  const Address modules =
      objects.pointer(python.threads.back().interpreter, objects.layout.interpreter_modules);
  return python::dict_item(objects, modules, "__main__");
}

std::string basis_of(WaitKind kind) {
  switch (kind) {
    case WaitKind::gil: return "the GIL records its holder";
    case WaitKind::join: return "the join waits for the end of that thread";
    case WaitKind::import_lock: return "the import lock records its owner";
    default: return "the RLock records its owner";
  }
}

}  // namespace

PythonWaits::PythonWaits(const ProcessCopy& copy, System& system, ThreadDirectory& threads)
    : copy_(copy),
      system_(system),
      threads_(threads),
      objects_(*copy.memory, copy.runtime->layout),
      references_(objects_, locals_, main_module(objects_, copy.python)) {}

Wait PythonWaits::of(const MergedThread& waiter, const CopiedLock& copied) {
  const PythonLock& lock = *copied.python;
  Wait wait{
      .kind = lock.kind, .name = lock.module, .timed = copied.futex.timed && lock.kind != WaitKind::gil};
  if (lock.address) wait.address = lock.address;

  std::optional<Releaser> owner;
  if (lock.owner != 0) owner = threads_.owner_by_ident(lock.owner, basis_of(lock.kind));
  if (lock.owner_state) owner = threads_.owner_by_state(lock.owner_state, basis_of(lock.kind));
  wait.enters_with = lock.kind == WaitKind::python_lock &&
                     std::ranges::any_of(waiter.states, [&](const python::ThreadState* state) {
                       return copy_.lock_uses.entering_with.contains(state->address);
                     });
  // A PyMutex is handed over while its next owner, already woken, is still inside of the wait.
  if (lock.kind != WaitKind::gil) wait.woken = copied.word_has_changed(*copy_.frozen);
  // The end of a joined thread is what ends the wait.
  if (owner && (lock.kind != WaitKind::join || owner->presence == Presence::present)) {
    wait.releasers.push_back(*owner);
  }

  if (lock.kind == WaitKind::python_lock || lock.kind == WaitKind::python_rlock) {
    wait.name = name_of(lock.address, waiter.python);
  } else if (lock.kind == WaitKind::condition || lock.kind == WaitKind::queue ||
             lock.kind == WaitKind::semaphore) {
    describe_by_callers(wait, waiter.python);
  }
  return wait;
}

// An Event waits on a Condition, which waits on a lock. The outermost is the one that the user knows.
void PythonWaits::describe_by_callers(Wait& wait, std::span<const PythonFrame> frames) {
  const std::vector<WaitRule>& rules = copy_.markers->rules.waits;
  size_t depth = 0;
  for (; depth < frames.size(); ++depth) {
    const auto rule = std::ranges::find_if(
        rules, [&](const WaitRule& each) { return python::frame_matches(each.frame, frames[depth]); });
    if (rule == rules.end() || is_lock(rule->kind) || is_kernel_wait(rule->kind)) break;
    // Before 3.11 a frame has no qualified name, but what waits on a Condition under the same name is an
    // Event.
    const bool is_event = depth > 0 && copy_.markers->is(frames[depth], Marker::condition_wait);
    wait.kind = is_event ? WaitKind::event : rule->kind;
    if (const Address object = locals_.slot(frames[depth], 0)) wait.address = object;
  }
  wait.name = name_of(*wait.address, frames.subspan(depth));
}

// One name for each lock, whichever thread waits for it.
Text PythonWaits::name_of(Address object, std::span<const PythonFrame> frames) {
  Text& name = names_[object];
  if (name.empty()) {
    name =
        references_.name_of(object, frames.first(std::min(frames.size(), limits::frames_searched_for_names)));
  }
  return name;
}

std::optional<Wait> PythonWaits::gil_wait_by_frames(const MergedThread& waiter) const {
  const NativeStack& stack = waiter.native;
  const auto sleep = waiting_frame(stack, "pthread_cond_timedwait");
  const auto caller = std::ranges::find_if_not(stack.frames, is_in_libc);
  if (caller == stack.frames.end() || caller->module != copy_.runtime->module) return std::nullopt;
  // On Linux, the GIL is the interpreter's only use of a condition variable.
  if (!sleep && !waiting_frame(stack, "take_gil")) return std::nullopt;

  Wait wait{.kind = WaitKind::gil};
  const auto holder = std::ranges::find(copy_.python.threads, true, &python::ThreadState::holds_gil);
  const bool one_interpreter =
      std::ranges::none_of(copy_.python.threads, &python::ThreadState::in_subinterpreter);
  if (holder == copy_.python.threads.end() || (objects_.layout.interpreter_gil && !one_interpreter)) {
    return sleep ? std::optional(wait) : std::nullopt;
  }
  const auto owner = threads_.owner_by_state(holder->address, basis_of(WaitKind::gil));
  // A thread that is awake may have just taken it. Only 3.6 clears the holder when the GIL changes hands.
  const bool is_own = owner && owner->tid == waiter.thread->native.tid;
  if (is_own && !(sleep && copy_.runtime->running_thread)) return sleep ? std::optional(wait) : std::nullopt;
  if (owner) wait.releasers.push_back(*owner);
  return wait;
}

}  // namespace unknot
