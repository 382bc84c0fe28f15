// What one look shows of a thread: whether the job's fate rests on it, and whether it only spins.
#pragma once

#include <vector>

#include "core/reading/report.h"

namespace unknot {

// By thread: the main thread, and those that it waits for. Heartbeats and monitors are not among them.
std::vector<bool> leading_threads(const Report& report, size_t process);

// It waits without sleeping: in a library's spin loop, or in a Python loop that has no body.
bool spins(const Report& report, ThreadRef ref);

// A line such as `while not done:` or `pass`.
bool is_line_of_empty_loop(const Frame& frame);

// Whether this variable's changes would show that a loop gets on. Times and counts of tries do not.
bool measures_progress(const Variable& variable, bool in_user_code);

}  // namespace unknot
