// Whether a job's ranks make progress between the samples, and which of them wait for the others all along.
#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "core/reading/job_reading.h"

namespace unknot {

using Ranks = std::vector<const RankReading*>;

struct Standstill {
  explicit Standstill(const Report& report);

  // A healthy job looks hung in most single samples. Whoever saved a core or a dump has seen it hang.
  bool is_single_look() const { return is_live && samples == 1; }
  bool is_glimpse() const { return is_single_look(); }  // Its name in release 0.1.
  bool advances() const { return !advancing.empty(); }
  // A sentence on how long it was watched.
  std::string basis() const;

  size_t samples = 1;
  double seconds = 0;
  bool is_live = false;
  bool has_counters = false;
  Ranks advancing;  // Their counters do. They are in none of the lists below.
  Ranks waiting;    // In one collective, in every sample.
  Ranks restless;   // In one at first, but not in all.
  Ranks stopped;
  Ranks elsewhere;
  Ranks queued;  // They wait in a work on a GPU, wherever their threads are.
};

std::vector<int> numbers_of(const Ranks& ranks);
// For each class among `ranks`, its members; the largest first.
std::vector<Ranks> by_class(const JobReading& job, const Ranks& ranks);

// For each group with waiters, the view of the one that has completed least.
using GroupKey = std::tuple<std::string_view, std::string_view, int>;
using OpenGroups = std::map<GroupKey, const ProcessGroup*>;
inline GroupKey key_of(const ProcessGroup& group) {
  return {group.backend.view(), group.name.view(), group.size};
}
OpenGroups open_groups(const Ranks& waiting);
// The rank's view of a group in which it has not begun the collective that others wait in.
const ProcessGroup* group_behind(const Report& report, const RankReading& rank, const OpenGroups& open);

// A wait for a GPU or for MPI spins, so only leaving the call counts as movement. It must have a
// `collective`.
bool stays_in_collective(const Report& report, const RankReading& rank);
// Whether the rank's lead thread computes or moves.
bool is_active(const Report& report, const RankReading& rank);
// Whether its main thread wakes more often than a long wait with a timeout does.
bool keeps_waking(const Report& report, const RankReading& rank);
// While a large collective is under way, the backend's own threads work and the lead threads sleep.
bool moves_data(const Report& report, const Ranks& waiting);
// "the gloo group", "gloo group 3 of 2 ranks"
std::string group_words(const Report& report, const ProcessGroup& group);
// The end of a sentence: "train (train.py:88): loss.backward()"
std::string call_site_with_line(const Report& report, const RankReading& rank);
// "Ranks 0-2 wait in all_reduce (collective 9 of their gloo group) under train (train.py:88):
// loss.backward()"
std::string waiters_sentence(const Report& report, const Ranks& alike);
// That sentence for each of the first classes, and apart for each group that their ranks wait in.
void add_classes(const Report& report, const std::vector<Ranks>& classes, Finding& finding);
// The edges from these ranks to their collectives, and from those to the ranks that have not come.
std::vector<WaitEdge> edges_of(const Report& report, const Ranks& waiting);

// A rank that is out of step in an `except` or `finally` block was put there by the exception.
void add_handled_exception(const Report& report, const RankReading& rank, Finding& finding);

}  // namespace unknot
