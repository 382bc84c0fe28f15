// `--bring`: running this very program on a host that lacks it.
#pragma once

#include "cli/remote/launch.h"

namespace unknot {

inline constexpr const char* own_program = "/proc/self/exe";

// A command that takes `own_program` on its standard input, and runs it with the words that follow.
Words receiving_command();

}  // namespace unknot
