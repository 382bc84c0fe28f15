// What a core's process had mapped where, from the best record that the core has.
#pragma once

#include <vector>

#include "unwind/core_file/dumped_memory.h"

namespace unknot {

std::vector<Mapping> mappings_of(const CoreContents& core, DumpedMemory& dumped);

}  // namespace unknot
