#include "core/python/tasks/task_locks.h"

#include <algorithm>
#include <map>

#include <ranges>
#include "core/python/bytecode/lock_calls.h"
#include "core/python/limits.h"
#include "core/python/markers.h"
#include "core/python/references.h"
#include "core/python/with_blocks.h"

namespace unknot::python {
namespace {

constexpr std::string_view locks_file = "asyncio/locks.py";

class TaskLocks {
 public:
  TaskLocks(Types& types, Locals& locals)
      : types_(types),
        locals_(locals),
        references_(types.objects, locals),
        blocks_(types.objects, locals),
        calls_(types, locals) {}

  bool any_is_awaited() const { return !awaited_.empty(); }

  void find_awaited(CopiedTask& copy) {
    const auto frames = std::span<const PythonFrame>(copy.frames);
    const auto call = std::ranges::find_if_not(
        frames, [](const PythonFrame& frame) { return is_in_file(frame, "asyncio/futures.py"); });
    if (copy.task.state != TaskState::waiting || call == frames.end() ||
        !runs_function(*call, locks_file, "acquire"))
      return;
    const Address lock = locals_.named(*call, "self");
    if (!is_taken(lock)) return;
    const auto [known, is_new] = awaited_.try_emplace(lock);
    if (is_new) {
      const std::span callers(
          std::find_if_not(call, frames.end(),
                           [](const PythonFrame& frame) { return is_in_file(frame, locks_file); }),
          frames.end());
      known->second = {lock, Text(types_.objects.type_name(lock)),
                       references_.name_of(
                           lock, callers.first(std::min(callers.size(), limits::frames_searched_for_names)))};
    }
    known->second.permits = permits_of(lock);
    copy.task.lock = known->second;
  }

  // Functions that take two locks in either order call the second one the same. A caller that has both does
  // not.
  void tell_names_apart(std::span<CopiedTask> tasks) {
    std::unordered_map<Text, std::vector<AwaitedLock*>> by_name;
    for (auto& [address, lock] : awaited_) by_name[lock.name].push_back(&lock);
    for (const auto& [name, locks] : by_name) {
      if (locks.size() > 1) rename(locks, tasks.first(std::min(tasks.size(), limits::lock_searches)));
    }
    for (CopiedTask& copy : tasks) {
      if (copy.task.lock) copy.task.lock = awaited_[copy.task.lock->address];
    }
  }

  void find_held(CopiedTask& copy) {
    std::map<Address, int> taken;
    std::vector<const PythonFrame*> callers;
    for (const PythonFrame& frame : copy.frames) {
      if (is_in_file(frame, locks_file)) {
        note_call(frame, copy.task, taken);
        continue;
      }
      callers.push_back(&frame);
      for (const OpenAcquisition& open : calls_.open_in(frame)) ++taken[open.lock];
      const bool runs = copy.task.state == TaskState::running;
      for (const auto& [manager, owner] :
           runs ? blocks_.entered_by(frame) : blocks_.entered_by_suspended(frame)) {
        // The generator of a manager that is still being entered is one of the task's frames itself.
        if (owner.address == frame.address ||
            std::ranges::count(copy.frames, owner.address, &PythonFrame::address) == 0)
          ++taken[calls_.lock_behind(manager)];
      }
    }
    std::erase_if(taken, [&](const auto& each) {
      const auto has_released = [&](const PythonFrame* frame) {
        return calls_.may_have_released(each.first, *frame);
      };
      return each.second <= 0 || !awaited_.contains(each.first) || std::ranges::any_of(callers, has_released);
    });
    for (const auto& [lock, times] : taken) copy.task.holds.push_back(lock);
    for (const PythonFrame* frame : callers) find_releases(*frame, copy.task);
  }

 private:
  void rename(std::span<AwaitedLock* const> locks, std::span<const CopiedTask> tasks) {
    for (const CopiedTask& copy : tasks) {
      if (copy.frames.empty()) continue;
      const auto name_of = [&](const AwaitedLock* lock) {
        return references_.name_of(lock->address, std::span(copy.frames).last(1));
      };
      if (std::ranges::any_of(locks, &Text::empty, name_of)) continue;
      for (AwaitedLock* lock : locks) lock->name = name_of(lock);
      return;
    }
    for (AwaitedLock* lock : locks) lock->name = {};
  }

  std::optional<int> permits_of(Address lock) {
    if (types_.own_attribute(lock, "_locked")) return 1;
    const auto bound = types_.objects.unsigned_int(types_.own_attribute(lock, "_bound_value"));
    return bound && std::in_range<int>(*bound) ? std::optional(static_cast<int>(*bound)) : std::nullopt;
  }

  bool is_taken(Address lock) {
    const auto number = [&](std::string_view name) {
      return types_.objects.unsigned_int(types_.own_attribute(lock, name));
    };
    return number("_locked") == 1U || number("_value") == 0U;
  }

  void add_possible_release(Address lock, Task& task) const {
    if (awaited_.contains(lock) && std::ranges::count(task.may_release, lock) == 0)
      task.may_release.push_back(lock);
  }

  // A task that waits for the lock releases it only once it has it.
  void find_releases(const PythonFrame& frame, Task& task) {
    auto locks = calls_.locks_handled_by(frame);
    if (!locks) std::ranges::copy(std::views::keys(awaited_), std::back_inserter(locks.emplace()));
    for (const Address lock : *locks) {
      const bool is_its_own =
          std::ranges::count(task.holds, lock) > 0 || (task.lock && task.lock->address == lock);
      if (!is_its_own && calls_.may_release(lock, frame)) add_possible_release(lock, task);
    }
  }

  // `async with` has its slot on the value stack while it still waits to enter, and while Condition.wait has
  // given the lock away. A task that runs or is about to, inside of the lock's own code, is handing it over.
  void note_call(const PythonFrame& frame, Task& task, std::map<Address, int>& taken) {
    const Address lock = calls_.lock_behind(locals_.named(frame, "self"));
    if (frame.code->name == "__aenter__" || frame.code->name == "wait") --taken[lock];
    if (task.state != TaskState::waiting) add_possible_release(lock, task);
  }

  Types& types_;
  Locals& locals_;
  References references_;
  WithBlocks blocks_;
  LockCalls calls_;
  std::map<Address, AwaitedLock> awaited_;
};

}  // namespace

void find_task_locks(Types& types, Locals& locals, std::span<CopiedTask> tasks) {
  TaskLocks locks(types, locals);
  for (CopiedTask& task : tasks) locks.find_awaited(task);
  if (!locks.any_is_awaited()) return;
  locks.tell_names_apart(tasks);
  for (CopiedTask& task : tasks) locks.find_held(task);
}

}  // namespace unknot::python
