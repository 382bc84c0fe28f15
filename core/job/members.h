// A group's members as ProcessGroup holds them: "0-3,8".
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/base/text.h"

namespace unknot {

Text members_text(std::span<const int> ranks);
// Empty if the text is damaged, or has more ranks than a job can.
std::vector<int> members_in(Text text);

// Of the member that has this rank within the group.
inline std::optional<int> global_rank(std::span<const int> members, std::optional<int> own) {
  if (!own || *own < 0 || *own >= std::ssize(members)) return std::nullopt;
  return members[static_cast<size_t>(*own)];
}

}  // namespace unknot
