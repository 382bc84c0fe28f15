// What a process's groups say about its progress.
#pragma once

#include <algorithm>
#include <optional>
#include <span>

#include "core/snapshot/snapshot.h"

namespace unknot {

// It changes whenever the process begins or ends a collective, a send or a receive.
inline std::optional<int64_t> sum_of_counters(const Process& process) {
  std::optional<uint64_t> sum;  // Unsigned, because damage can make it wrap.
  for (const ProcessGroup& group : process.process_groups) {
    for (const auto counter : {group.enqueued, group.completed, group.operations}) {
      if (counter) sum = sum.value_or(0) + static_cast<uint64_t>(*counter);
    }
  }
  return sum ? std::optional(static_cast<int64_t>(*sum)) : std::nullopt;
}

// It changes only when one ends. A host may go on issuing work behind one that is stuck.
inline std::optional<size_t> hash_of_ended_works(std::span<const ProcessGroup> groups) {
  std::optional<size_t> hash;
  for (const ProcessGroup& group : groups) {
    const auto oldest = group.works && !group.works->empty() ? group.works->front().order : std::nullopt;
    for (const auto mark : {group.completed, group.operations, oldest}) {
      if (mark) hash = mix_hash(hash.value_or(0), static_cast<size_t>(*mark));
    }
  }
  return hash;
}

// Whether a later sample shows that. Release 0.1 saved only the sums.
inline bool works_end(const Process& process) {
  const auto first = sum_of_counters(process);
  return std::ranges::any_of(process.samples, [&](const Sample& sample) {
    return sample.works_ended.value_or(first && sample.collectives && sample.collectives != first);
  });
}

}  // namespace unknot
