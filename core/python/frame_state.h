// Tells a thread that has stayed in one native call from one that has come back to the same place.
#pragma once

#include <span>

#include "core/python/frames.h"

namespace unknot::python {

// Of what changes only while these frames run, innermost first: their slots, how far their `for` loops have
// got, and the counters that 3.11 and later keep in the bytecode. A loop that has none of those goes unseen.
size_t hash_of_state(const Objects& objects, std::span<const PythonFrame> frames);

}  // namespace unknot::python
