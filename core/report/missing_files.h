// The list of the executables and libraries that could not be found.
#pragma once

#include <iosfwd>

#include "core/snapshot/snapshot.h"

namespace unknot {

// Prints nothing if none is missing.
void print_missing_files(const Snapshot& snapshot, std::ostream& out);

}  // namespace unknot
