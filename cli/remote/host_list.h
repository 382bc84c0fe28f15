// Lists of hosts as Slurm writes them: "node[01-64],gpu7".
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/result.h"

namespace unknot {

// Each name once, in the order given. Commas, spaces and line ends part them.
// No name starts with a dash, or has a character that a shell would act on.
Result<std::vector<std::string>> expand_hosts(std::string_view list);

// The other way. `names` is not empty.
std::string host_ranges(std::span<const std::string> names);

}  // namespace unknot
