#include "core/python/tasks/awaited.h"

#include <algorithm>

#include "core/python/limits.h"
#include "core/python/markers.h"
#include "core/python/tasks/callbacks.h"
#include "core/python/values/containers.h"

namespace unknot::python {
namespace {

class AwaitReader {
 public:
  AwaitReader(const AwaitContext& context, Task& task)
      : context_(context), types_(context.types), task_(task) {}

  void read(Address waiter, std::span<const PythonFrame> frames) {
    // A future that is written in Python adds a frame of its own.
    if (!frames.empty() && runs_function(frames.front(), "asyncio/futures.py", "__await__"))
      frames = frames.subspan(1);
    pending_ = {waiter};
    if (!frames.empty()) look_behind_private_waiter(frames);
    while (!pending_.empty() && seen_.size() < limits::tasks) {
      const Address future = pending_.back();
      pending_.pop_back();
      if (seen_.insert(future).second) follow(future);
    }
    if (const auto& timed = context_.loop.timed) {
      task_.timed = timed->contains(task_.address) || timed->contains(waiter);
    } else if (std::ranges::any_of(frames, [&](const PythonFrame& frame) { return sets_timeout(frame); })) {
      task_.timed = true;
    }
  }

 private:
  Address local(const PythonFrame& frame, std::string_view name) const {
    return context_.locals.named(frame, name);
  }

  bool is_set(Address value) const { return value && !types_.is(value, Kind::singleton); }

  bool is_future(Address object) const {
    return types_.inherits(object, "_asyncio.Future") || types_.inherits(object, "Future");
  }

  void add_unknown() { task_.awaits_future = task_.awaits_unknown = true; }

  void expand(std::string_view through, Address futures) {
    if (task_.through.empty()) task_.through = Text(through);
    const auto items = items_of(types_, futures, limits::tasks);
    if (!items || items->values.size() < items->total) add_unknown();
    if (items) pending_.insert(pending_.end(), items->values.begin(), items->values.end());
  }

  // These wait on a future of their own, which callbacks on the real ones complete.
  void look_behind_private_waiter(std::span<const PythonFrame> frames) {
    const PythonFrame& frame = frames.front();
    if (runs_function(frame, "asyncio/tasks.py", "_wait")) {
      pending_.clear();
      task_.needs_all = types_.objects.text(local(frame, "return_when")) != "FIRST_COMPLETED";
      expand("wait", local(frame, "fs"));
    } else if (runs_function(frame, "asyncio/taskgroups.py", "__aexit__") ||
               runs_function(frame, "asyncio/taskgroups.py", "_aexit")) {
      pending_.clear();
      expand("TaskGroup", types_.own_attribute(local(frame, "self"), "_tasks"));
    } else if (runs_function(frame, "asyncio/tasks.py", "wait_for") ||
               runs_function(frame, "asyncio/tasks.py", "_cancel_and_wait")) {
      task_.through = Text("wait_for");
      if (const Address future = local(frame, "fut"); is_future(future)) pending_ = {future};
    }
  }

  void follow(Address future) {
    if (const auto task = context_.tasks.find(future); task != context_.tasks.end()) {
      task_.awaits.push_back({future, std::string(task->second)});
    } else if (task_.needs_all && types_.inherits(future, "_GatheringFuture")) {
      expand("gather", types_.own_attribute(future, "_children"));
    } else if (const Address inner = shielded_by(types_, context_.locals, future)) {
      if (task_.through.empty()) task_.through = Text("shield");
      pending_.push_back(inner);
    } else if (const Address source = source_of(types_, context_.locals, future)) {
      task_.awaits_future = true;
      task_.futures.push_back(source);
    } else {
      // A task that is not listed has finished: that wakes who needs any one, and is nothing to who needs
      // all.
      const bool is_task = types_.inherits(future, "_asyncio.Task") || types_.inherits(future, "Task");
      if (!is_task || !task_.needs_all) add_unknown();
    }
  }

  // For a loop whose timers cannot be read. `async with timeout()` keeps its object on the value stack.
  bool sets_timeout(const PythonFrame& frame) const {
    if (is_in_file(frame, "asyncio/tasks.py")) {
      return frame.code->name == "sleep" || is_set(local(frame, "timeout"));
    }
    for (size_t depth = context_.locals.stack_depth(frame).value_or(0); depth-- > 0;) {
      const Address slot = context_.locals.stack_slot(frame, depth);
      const Address manager = types_.is(slot, Kind::method) ? types_.own_attribute(slot, "__self__") : slot;
      if (is_set(types_.own_attribute(manager, "_timeout_handler"))) return true;
    }
    return false;
  }

  const AwaitContext& context_;
  Types& types_;
  Task& task_;
  std::vector<Address> pending_;
  std::unordered_set<Address> seen_;
};

}  // namespace

void find_awaited(const AwaitContext& context, Address waiter, std::span<const PythonFrame> frames,
                  Task& task) {
  AwaitReader(context, task).read(waiter, frames);
}

}  // namespace unknot::python
