// A file for what is too large to keep in memory.
#pragma once

#include "system/descriptor.h"

namespace unknot {

// It has no name, so nothing is left behind, however we end.
Descriptor temporary_file();

}  // namespace unknot
