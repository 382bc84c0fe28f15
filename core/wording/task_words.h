// How a report names asyncio tasks, and says what they do. The results still need `printable`.
#pragma once

#include <string>
#include <vector>

#include "core/rules/rules.h"
#include "core/snapshot/task.h"

namespace unknot {

// In quotes.
std::string task_name(const std::string& name);
// "task" or "greenlet"
std::string task_noun(const Task& task);
// " through gather", or nothing for a plain await.
std::string through_words(const Task& task);
// "awaits "a" and "b" through gather, with a timeout"
std::string task_activity(const Task& task, bool full);

// Tasks that do the same thing at the same place.
struct TaskGroup {
  std::string activity;
  std::vector<const Task*> tasks;
};

std::vector<TaskGroup> group_tasks(const std::vector<const Task*>& tasks, bool full);
// "Task "a"", "2 tasks ("a", "b")"
std::string tasks_title(const std::vector<const Task*>& tasks);

bool is_in_asyncio(const Frame& frame);
// The innermost that is not asyncio's, or null.
const Frame* own_frame(const Task& task);

// The innermost of the user's own code, or else `own_frame`.
const Frame* users_frame(const Task& task, const Rules& rules);

// "Lock cache_lock", "Semaphore 0x7f30"
std::string lock_words(const AwaitedLock& lock);

}  // namespace unknot
