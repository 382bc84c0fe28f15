// Tells ranks from their launchers, wrappers and workers, which all have a rank's variables.
#pragma once

#include "core/snapshot/snapshot.h"

namespace unknot {

// For processes of one host, with what each says of itself. Afterwards only the ranks have a rank.
// If none is a rank, nothing changes.
void assign_roles(Snapshot& snapshot);

// The rank that a worker belongs to.
inline std::optional<int> owner_rank(const Process& process) {
  const auto& membership = process.membership;
  return membership && membership->role == Role::worker ? membership->owner_rank : std::nullopt;
}

}  // namespace unknot
