// The ranks that the world size promises and the snapshot lacks, by why they are not there.
#pragma once

#include <vector>

#include "core/snapshot/snapshot.h"

namespace unknot {

struct JobReading;

struct AbsentRanks {
  std::vector<int> gone;    // They should be where we looked.
  std::vector<int> unseen;  // Their hosts were not asked, or did not answer.

  bool empty() const { return gone.empty() && unseen.empty(); }
};

// Needs the job's ranks and world size.
AbsentRanks find_absent_ranks(const Snapshot& snapshot, const JobReading& job);

}  // namespace unknot
