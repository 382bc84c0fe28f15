// A thread's frames without its C stack, which a cut core loses first. From 3.11 on, their chain leads over
// it.
#pragma once

#include <vector>

#include "core/python/objects.h"

namespace unknot::python {

struct LinkedFrame {
  Address address;
  Address entry_frame;  // From 3.12 on: that of the eval loop that runs it.
};

// Innermost first. Empty unless what is on the heap gives one whole order.
std::vector<LinkedFrame> frames_on_heap(const Objects& objects, Address thread_state);

}  // namespace unknot::python
