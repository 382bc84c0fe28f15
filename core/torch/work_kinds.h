// The kinds of work that PyTorch has, which its dumps and its logs spell differently.
#pragma once

#include <string_view>

#include "core/base/text.h"

namespace unknot {

// "all_gather" for both "_all_gather_base" and "_ALLGATHER_BASE".
Text work_name(std::string_view spelling);

// No member can finish it before all have taken part. The root of a broadcast can.
bool needs_every_member(Text name);
bool needs_equal_inputs(Text name);

}  // namespace unknot
