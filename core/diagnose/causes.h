// Follows a thread's wait on to those who could end it, in sentences that serve as evidence.
#pragma once

#include <span>

#include "core/reading/report.h"

namespace unknot {

// The first few edges of the way from a thread to the one who is to act.
std::vector<WaitEdge> chain_from(const Report& report, ThreadRef waiter);

// The thread's line of Python, then what its lock's holder does, and so on. It adds those edges too.
void add_causes(const Report& report, ThreadRef waiter, Finding& finding);

// The same for those of a DataLoader's workers that are not idle, which also become the finding's threads.
// Says whether one of them computes or moves.
bool add_workers(const Report& report, std::span<const size_t> workers, Finding& finding);

}  // namespace unknot
