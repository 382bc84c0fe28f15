// A file for what is too large to keep in memory.
#pragma once

#include "system/descriptor.h"

namespace unknot {

std::string temporary_folder();
// It has no name, so nothing is left behind, however we end. Where no file can be made, it is in memory.
Descriptor temporary_file();

}  // namespace unknot
