// Where the waits between a job's unfinished works end: the ranks at the root, and the works that show it.
#pragma once

#include <set>
#include <vector>

#include "core/reading/job_reading.h"

namespace unknot {

struct Roots {
  std::set<size_t> ranks;              // Indices into JobReading::ranks.
  std::vector<const OpenWork*> works;  // The most telling first.
};

// Those who agree on what a collective is, the most first. Members that do not say are left out.
using Sides = std::vector<std::vector<OpenWork::Issued>>;
Sides sides_of(const OpenWork& open);

// Whether it is the oldest work of some rank, and not only queued.
bool holds_up_a_rank(const JobReading& job, const OpenWork& open);

// They issued another collective than the other members, or one of another size.
Roots differing_ranks(const JobReading& job);
// They are stopped, and ranks that run wait for them. The works that they list may have ended since.
Roots stopped_ranks(const JobReading& job);
// They have not finished what their peers have, or not started what their peers have.
Roots stalled_ranks(const JobReading& job);
// They have left the common order, so that ranks wait for each other in different works.
Roots ranks_out_of_order(const Report& report);
// Every member has issued these, and nothing else explains why they do not end. No rank is named.
Roots endless_works(const Report& report);

}  // namespace unknot
