// Puts threads that do the same into groups, and the groups into the order in which to read them.
#pragma once

#include <vector>

#include "core/reading/report.h"

namespace unknot {

// Needs the report's readings and findings. Every thread is in exactly one group.
std::vector<Group> group_threads(const Report& report);

// The threads of an idle pool need not have one stack.
std::vector<std::vector<ThreadRef>> split_by_stack(const Report& report, const Group& group);

}  // namespace unknot
