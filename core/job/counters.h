// One number that changes whenever a process begins or ends a collective, a send or a receive.
#pragma once

#include <optional>

#include "core/snapshot/snapshot.h"

namespace unknot {

inline std::optional<int64_t> sum_of_counters(const Process& process) {
  std::optional<uint64_t> sum;  // Unsigned, because damage can make it wrap.
  for (const ProcessGroup& group : process.process_groups) {
    for (const auto counter : {group.enqueued, group.completed, group.operations}) {
      if (counter) sum = sum.value_or(0) + static_cast<uint64_t>(*counter);
    }
  }
  return sum ? std::optional(static_cast<int64_t>(*sum)) : std::nullopt;
}

}  // namespace unknot
