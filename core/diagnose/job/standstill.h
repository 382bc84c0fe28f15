// Whether a job's ranks get anywhere between the samples, and which of them wait for the others all along.
#pragma once

#include <string>
#include <vector>

#include "core/job/job_reading.h"

namespace unknot {

struct Standstill {
  explicit Standstill(const Report& report);

  // A healthy job looks hung in most single samples. Whoever saved a core or a dump has seen it hang.
  bool is_glimpse() const { return is_live && samples == 1; }
  // A sentence on how long it was watched.
  std::string basis() const;

  size_t samples = 1;
  double seconds = 0;
  bool is_live = false;
  bool has_counters = false;
  bool advances = false;                     // Some rank's counters do.
  std::vector<const RankReading*> waiting;   // In one collective, in every sample.
  std::vector<const RankReading*> restless;  // In one at first, but not in all.
  std::vector<const RankReading*> stopped;
  std::vector<const RankReading*> elsewhere;
};

std::vector<int> numbers_of(const std::vector<const RankReading*>& ranks);
// For each class among `ranks`, its members; the largest first.
std::vector<std::vector<const RankReading*>> by_class(const JobReading& job,
                                                      const std::vector<const RankReading*>& ranks);
// The rank's own view of a group that `other` is another member's view of.
const ProcessGroup* same_group(const Report& report, const RankReading& rank, const ProcessGroup& other);
// Whether the rank's lead thread computes or moves.
bool is_active(const Report& report, const RankReading& rank);
// "Ranks 0-2 wait in all_reduce (collective 9 of their gloo group) under train (train.py:88):
// loss.backward()"
std::string waiters_sentence(const Report& report, const std::vector<const RankReading*>& alike);

}  // namespace unknot
