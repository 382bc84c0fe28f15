// The counters of a ProcessGroupGloo.
#pragma once

#include "core/torch/backend.h"

namespace unknot {

ProcessGroup read_gloo_group(Memory& memory, const Backend& backend);

}  // namespace unknot
