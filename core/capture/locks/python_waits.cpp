#include "core/capture/locks/python_waits.h"

#include <algorithm>

#include "core/capture/locks/native_waits.h"
#include "core/capture/locks/python_lock_finder.h"
#include "core/python/dict.h"

namespace unknot {
namespace {

using python::PythonFrame;

// A function of the standard library whose first argument is what its caller waits for.
struct WaitingFunction {
  std::string_view path_end;
  std::string_view name;
  WaitKind kind;
};

constexpr WaitingFunction waiting_functions[] = {
    {"threading.py", "wait", WaitKind::event},  // Or Condition.wait, which is always the innermost.
    {"threading.py", "wait_for", WaitKind::condition},
    {"threading.py", "acquire", WaitKind::semaphore},
    {"queue.py", "get", WaitKind::queue},
    {"queue.py", "put", WaitKind::queue},
    {"queue.py", "join", WaitKind::queue},
    {"futures/_base.py", "result", WaitKind::future},
    {"futures/_base.py", "exception", WaitKind::future},
    {"futures/_base.py", "wait", WaitKind::future},
    {"futures/_base.py", "as_completed", WaitKind::future},
    {"multiprocessing/pool.py", "wait", WaitKind::future},
    {"multiprocessing/pool.py", "get", WaitKind::future},
    {"multiprocessing/synchronize.py", "__enter__", WaitKind::semaphore},
    {"multiprocessing/synchronize.py", "wait", WaitKind::condition},
    {"multiprocessing/queues.py", "get", WaitKind::queue},
    {"multiprocessing/queues.py", "put", WaitKind::queue},
    {"multiprocessing/queues.py", "join", WaitKind::queue},
};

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
  if (!copy_.locks.holders.empty() && lock.kind != WaitKind::gil)
    wait.woken = copy_.frozen->read<uint32_t>(copied.futex.word).value_or(copied.futex.expected) !=
                 copied.futex.expected;
  // The end of a joined thread is what ends the wait.
  if (owner && (lock.kind != WaitKind::join || owner->presence == Presence::present)) {
    wait.releasers.push_back(*owner);
  }

  if (lock.kind == WaitKind::python_lock || lock.kind == WaitKind::python_rlock) {
    wait.name = name_of(lock.address, waiter.python);
  } else if (lock.kind == WaitKind::condition || lock.kind == WaitKind::queue ||
             lock.kind == WaitKind::semaphore) {
    describe_by_callers(wait, waiter.python);
    if (wait.kind == WaitKind::future) wait.releasers = releasers_among(copied.pool_workers);
  }
  return wait;
}

// An Event waits on a Condition, which waits on a lock. The outermost is the one that the user knows.
void PythonWaits::describe_by_callers(Wait& wait, std::span<const PythonFrame> frames) {
  const bool in_condition = wait.kind == WaitKind::condition;
  size_t depth = 0;
  for (; depth < frames.size(); ++depth) {
    const auto* function = std::ranges::find_if(
        waiting_functions, [&](const auto& each) { return runs(frames[depth], each.path_end, each.name); });
    if (function == std::end(waiting_functions)) break;
    if (depth > 0 || !in_condition) wait.kind = function->kind;
    if (const Address object = locals_.slot(frames[depth], 0)) wait.address = object;
  }
  wait.name = name_of(*wait.address, frames.subspan(depth));
}

std::vector<Releaser> PythonWaits::releasers_among(const PoolWorkers& workers) {
  std::vector<Releaser> releasers;
  for (const auto& [state, runs_it] : workers) {
    auto worker = threads_.owner_by_state(
        state, runs_it ? "a worker of a ThreadPoolExecutor is running the future's task"
                       : "the future's task is queued in a ThreadPoolExecutor that has all of its workers");
    if (!worker || worker->presence != Presence::present) return {};
    worker->certainty = Certainty::likely;
    releasers.push_back(*std::move(worker));
  }
  std::ranges::sort(releasers, {}, &Releaser::tid);
  return releasers;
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
