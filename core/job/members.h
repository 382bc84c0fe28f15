// A group's members as ProcessGroup holds them: "0-3,8".
#pragma once

#include <span>
#include <vector>

#include "core/base/text.h"

namespace unknot {

Text members_text(std::span<const int> ranks);
// Empty if the text is damaged, or has more ranks than a job can.
std::vector<int> members_in(Text text);

}  // namespace unknot
