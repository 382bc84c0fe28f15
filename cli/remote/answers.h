// Joining the hosts' answers into one snapshot, with few warnings however many hosts there are.
#pragma once

#include <string>
#include <vector>

#include "core/base/result.h"
#include "core/snapshot/snapshot.h"

namespace unknot {

struct Answer {
  std::string host;
  Result<Snapshot> snapshot;  // Empty if the host has no job.
};

// Each process gets the name by which its host was asked.
Snapshot join_answers(std::vector<Answer> answers);

}  // namespace unknot
