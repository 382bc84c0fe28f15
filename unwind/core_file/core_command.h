// A core's whole command line. Its notes have only the first 80 bytes, which one long path uses up.
#pragma once

#include <string>

#include "unwind/core_file/core_contents.h"

namespace unknot {

// What the notes have, unless the start of the main thread's stack goes on from that.
std::string whole_command(const CoreContents& core, Memory& memory);

}  // namespace unknot
