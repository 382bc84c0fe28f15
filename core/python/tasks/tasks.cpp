#include "core/python/tasks/tasks.h"

#include <algorithm>
#include <tuple>

#include "core/python/tasks/awaited.h"
#include "core/python/tasks/coroutines.h"
#include "core/python/tasks/task_locks.h"
#include "core/python/tasks/task_objects.h"

namespace unknot::python {
namespace {

// So that Task-10 follows Task-9.
auto name_order(std::string_view name) {
  const size_t stem = name.find_last_not_of("0123456789") + 1;
  return std::tuple(name.substr(0, stem), name.size(), name);
}

class TaskReader {
 public:
  TaskReader(Types& types, const Interpreters& interpreters)
      : types_(types), interpreters_(interpreters), codes_(types.objects), locals_(types.objects) {
    for (const ThreadState& thread : interpreters.threads) {
      for (size_t i = 0; i < thread.stack.frames.size(); ++i)
        running_[thread.stack.frames[i].address] = {&thread, i};
    }
  }

  std::vector<CopiedTask> read(std::vector<TaskObject> objects) {
    std::erase_if(objects, [&](const TaskObject& object) { return is_finished(object); });
    TaskNames names;
    for (const TaskObject& object : objects) names[object.address] = object.name;
    std::vector<CopiedTask> tasks;
    tasks.reserve(objects.size());
    for (const TaskObject& object : objects) tasks.push_back(read_one(object, names));
    find_task_locks(types_, locals_, tasks);
    return tasks;
  }

 private:
  // A coroutine that is written in C does not tell, but only an unfinished task has a waiter.
  bool is_finished(const TaskObject& object) {
    if (!types_.is(object.coroutine, Kind::generator)) return !object.waiter;
    return !generator_frame(types_.objects, object.coroutine);
  }

  struct Loop : EventLoop {
    Address runner;
  };

  const Loop& loop_at(Address address) {
    const auto [known, is_new] = loops_.try_emplace(address);
    if (!is_new) return known->second;
    known->second = {read_event_loop(types_, address)};
    known->second.runner = known->second.thread_state(interpreters_);
    return known->second;
  }

  CopiedTask read_one(const TaskObject& object, const TaskNames& names) {
    const Loop& loop = loop_at(object.loop);
    CopiedTask copy{.task = {.address = object.address, .name = object.name, .loop = object.loop}};
    copy.thread_state = loop.runner;
    auto running = running_.find(generator_frame(types_.objects, object.coroutine));
    if (running == running_.end()) {
      copy.frames = awaiting_frames(types_, codes_, locals_, object.coroutine);
      // Up to 3.9, only the inner coroutines are on the thread's stack while a cancellation is thrown in.
      if (!copy.frames.empty()) running = running_.find(copy.frames.front().address);
      if (running != running_.end()) copy.frames.erase(copy.frames.begin());
    }
    if (running != running_.end()) {
      const auto [thread, outermost] = running->second;
      copy.task.state = TaskState::running;
      copy.thread_state = thread->address;
      copy.frames.insert(copy.frames.begin(), thread->stack.frames.begin(),
                         thread->stack.frames.begin() + static_cast<ptrdiff_t>(outermost) + 1);
      return copy;
    }
    if (!object.waiter || loop.about_to_run.contains(object.address)) {
      copy.task.state = TaskState::ready;
    } else {
      find_awaited({types_, locals_, names, loop}, object.waiter, copy.frames, copy.task);
    }
    return copy;
  }

  Types& types_;
  const Interpreters& interpreters_;
  CodeReader codes_;
  Locals locals_;
  std::unordered_map<Address, std::pair<const ThreadState*, size_t>> running_;  // By frame.
  std::unordered_map<Address, Loop> loops_;
};

}  // namespace

CopiedTasks read_tasks(Types& types, const Interpreters& interpreters) {
  TaskObjects found = find_task_objects(types, interpreters);
  if (found.tasks.empty()) return {.damaged = found.damaged};
  std::ranges::sort(found.tasks, {},
                    [](const TaskObject& task) { return std::pair(task.loop, name_order(task.name)); });
  std::vector<CopiedTask> tasks = TaskReader(types, interpreters).read(std::move(found.tasks));
  for (CopiedTask& copy : tasks) {
    std::ranges::sort(copy.task.awaits, {}, [](const AwaitedTask& task) { return name_order(task.name); });
  }
  return {std::move(tasks), found.damaged};
}

}  // namespace unknot::python
