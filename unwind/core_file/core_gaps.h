// What a core lacks because it was cut short or filtered, and how to get a whole one.
#pragma once

#include <string>
#include <vector>

#include "unwind/core_file/dumped_memory.h"

namespace unknot {

// False if the core was told to leave out the heap, the stacks and the variables.
bool has_private_memory(const CoreContents& core, const DumpedMemory& dumped);

std::vector<std::string> describe_gaps(const CoreContents& core, const DumpedMemory& dumped,
                                       const std::string& path, uint64_t file_size);

}  // namespace unknot
