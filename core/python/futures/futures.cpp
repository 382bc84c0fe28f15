#include "core/python/futures/futures.h"

#include <algorithm>
#include <set>

#include "core/python/futures/thread_pools.h"
#include "core/python/futures/worker_pools.h"
#include "core/python/limits.h"
#include "core/python/tasks/callbacks.h"
#include "core/python/tasks/event_loop.h"
#include "core/python/values/containers.h"

namespace unknot::python {
namespace {

class FutureReader {
 public:
  FutureReader(Types& types, Markers& markers, const Interpreters& interpreters,
               std::span<const CopiedTask> tasks)
      : types_(types),
        markers_(markers),
        interpreters_(interpreters),
        worker_pools_(find_worker_pools(types, locals_, markers, interpreters)) {
    found.pools = worker_pools_.pools;
    for (const CopiedTask& copy : tasks) {
      tasks_.insert(copy.task.address);
      unread_loops_.insert(copy.task.loop);
    }
  }

  CopiedFutures found;

  void look_at(const ThreadState& waiter) {
    FutureWait wait = futures_awaited_by(waiter);
    const auto unknown = std::erase_if(wait.futures, [&](Address future) { return !add(future, &waiter); });
    // Any other future may end the wait, unless it needs all of them.
    if (unknown > 0 && !wait.needs_all) wait.futures.clear();
    if (const auto pool = worker_pools_.by_waiter.find(waiter.address);
        wait.futures.empty() && pool != worker_pools_.by_waiter.end())
      wait = {.pool = pool->second};
    if (!wait.futures.empty() || wait.pool) found.waits[waiter.address] = std::move(wait);
  }

  void look_at(Task& task) {
    task.awaits_unknown |=
        std::erase_if(task.futures, [&](Address future) { return !add(future, nullptr); }) > 0;
    task.awaits_unknown &= !task.futures.empty();
  }

 private:
  FutureWait futures_awaited_by(const ThreadState& waiter) {
    const auto frame = std::ranges::find_if_not(waiter.stack.frames, [&](const PythonFrame& each) {
      return markers_.is(each, Marker::condition_wait);
    });
    if (frame == waiter.stack.frames.begin() || frame == waiter.stack.frames.end() ||
        !is_in_file(*frame, "concurrent/futures/_base.py"))
      return {};
    const bool is_wait = frame->code->name == "wait";
    if (!is_wait && frame->code->name != "as_completed") return {{locals_.slot(*frame, 0)}};
    auto items =
        items_of(types_, locals_.named(*frame, is_wait ? "not_done" : "pending"), limits::pool_futures);
    if (!items || items->values.size() < items->total) return {};
    return {std::move(items->values),
            is_wait && types_.objects.text_equals(locals_.named(*frame, "return_when"), "ALL_COMPLETED")};
  }

  // Says whether it is unfinished, and someone is known to complete it.
  bool add(Address future, const ThreadState* waiter) {
    if (found.futures.contains(future)) return true;
    const Address state = types_.own_attribute(future, "_state");
    if (!types_.objects.text_equals(state, "PENDING") && !types_.objects.text_equals(state, "RUNNING"))
      return false;
    auto copy = in_pool(future);
    if (!copy) copy = in_event_loop(future, waiter);
    if (copy) found.futures[future] = *copy;
    return copy.has_value();
  }

  std::optional<CopiedFuture> in_pool(Address future) {
    if (const auto pool = worker_pools_.by_future.find(future); pool != worker_pools_.by_future.end())
      return CopiedFuture{{.address = future, .state = FutureState::submitted, .pool = pool->second}};
    if (!thread_pools_) thread_pools_.emplace(types_, locals_, interpreters_);
    auto copy = thread_pools_->find(future);
    if (copy && copy->future.pool)
      found.pools.try_emplace(*copy->future.pool, thread_pools_->pool(*copy->future.pool));
    return copy;
  }

  std::optional<CopiedFuture> in_event_loop(Address future, const ThreadState* waiter) {
    if (const Address task = source_of(types_, locals_, future)) {
      if (!tasks_.contains(task)) return std::nullopt;
      return CopiedFuture{{.address = future, .state = FutureState::chained, .task = task}};
    }
    if (waiter != nullptr && searched_waiters_.insert(waiter).second) find_loops_in(*waiter);
    for (const Address loop : std::exchange(unread_loops_, {})) {
      if (read_loops_.insert(loop).second) find_scheduled(read_event_loop(types_, loop));
    }
    const auto scheduled = scheduled_.find(future);
    return scheduled != scheduled_.end() ? std::optional(scheduled->second) : std::nullopt;
  }

  // A loop that has no task yet is known only by the variables that refer to it.
  void find_loops_in(const ThreadState& waiter) {
    const std::span frames(waiter.stack.frames);
    for (const PythonFrame& frame : frames.first(std::min(frames.size(), limits::pool_call_frames))) {
      for (const NamedValue& variable : locals_.of(frame)) {
        if (types_.inherits(variable.value, "AbstractEventLoop")) unread_loops_.insert(variable.value);
      }
    }
  }

  void find_scheduled(const EventLoop& loop) {
    const Address runner = loop.thread_state(interpreters_);
    if (!runner) return;
    for (const Address callback : loop.ready_callbacks) {
      const auto captured = [&](std::string_view variable) {
        return captured_by(types_, locals_, callback, "run_coroutine_threadsafe.<locals>.callback", variable);
      };
      const Address future = captured("future");
      if (!future) continue;
      const Objects& objects = types_.objects;
      const Text name(
          objects.text(objects.pointer(captured("coro"), objects.layout.generator_qualname)).value_or(""));
      scheduled_[future] = {{.address = future, .state = FutureState::scheduled, .coroutine = name}, runner};
    }
  }

  Types& types_;
  Markers& markers_;
  const Interpreters& interpreters_;
  Locals locals_{types_.objects};
  WorkerPools worker_pools_;
  std::optional<ThreadPools> thread_pools_;
  std::unordered_set<Address> tasks_;
  std::set<Address> unread_loops_, read_loops_;
  std::set<const ThreadState*> searched_waiters_;
  std::unordered_map<Address, CopiedFuture> scheduled_;
};

}  // namespace

CopiedFutures read_futures(Types& types, Markers& markers, const Interpreters& interpreters,
                           std::span<CopiedTask> tasks) {
  FutureReader reader(types, markers, interpreters, tasks);
  for (const ThreadState& state : interpreters.threads) reader.look_at(state);
  for (CopiedTask& copy : tasks) reader.look_at(copy.task);
  return std::move(reader.found);
}

}  // namespace unknot::python
