// The works that ranks wait in, and where each of their other members stands.
#pragma once

#include <vector>

#include "core/snapshot/snapshot.h"

namespace unknot {

struct JobReading;

// A collective, or a send with its receive. The lists hold indices into JobReading::ranks.
struct OpenWork {
  struct Issued {
    size_t rank = 0;
    const Work* work = nullptr;  // Null if only the counters show it.
  };

  // As the first rank that waits in it has them.
  size_t rank = 0;
  const ProcessGroup* group = nullptr;
  const Work* work = nullptr;

  std::vector<Issued> unfinished;
  std::vector<size_t> absent;  // They have not issued it. Without `knows_members`, any might be awaited.
  std::vector<size_t> finished;
  std::vector<int> unknown;  // The numbers of the members of which the sources do not tell.
  bool knows_members = false;
  bool is_outdated =
      false;  // A member has finished what another has not issued: they were read at different times.
  bool is_numbered = true;  // False if the members' counts cannot be compared. Each one's oldest is taken.

  bool is_fully_known() const { return knows_members && unknown.empty() && !is_outdated; }
};

// Gives each rank the groups of all the sources that show it, and its oldest work.
void gather_groups(const Snapshot& snapshot, JobReading& job);
// Needs those, and the world size.
void find_open_works(JobReading& job);

}  // namespace unknot
