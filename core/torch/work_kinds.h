// The kinds of work that PyTorch has, which its dumps and its logs spell differently.
#pragma once

#include <optional>
#include <string_view>

#include "core/base/text.h"

namespace unknot {

// "all_gather" for both "_all_gather_base" and "_ALLGATHER_BASE".
Text work_name(std::string_view spelling);
// The same, but empty unless the text holds a known kind, as gloo's "AsyncAllreduceWork" does.
Text work_named_in(std::string_view text);

// The parts of a Flight Recorder's title, "nccl:send 0->1". The peer is a rank of the group.
std::string_view operation_in(std::string_view title);
std::optional<int> peer_in(std::string_view title);

// No member can finish it before all have taken part. The root of a broadcast can.
bool needs_every_member(Text name);
bool needs_equal_inputs(Text name);

}  // namespace unknot
