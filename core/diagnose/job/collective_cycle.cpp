// A cycle does not say which of its ranks is at fault: the one that skipped a collective waits for the one
// that did not, and the other way round. The rest of the job decides. All ranks run the same program on their
// own groups, so each has either begun what another has, or waits in a collective whose counterpart the other
// has completed. Those that fit the fewest others in this way have left the common order.
#include "core/diagnose/job/collective_cycle.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include <numeric>
#include "core/wording/job_words.h"

namespace unknot::limits {
inline constexpr size_t rank_histories = 1000;  // Different ones that are compared with each other.
}  // namespace unknot::limits

namespace unknot {
namespace {

struct GroupCount {
  int size = 0;
  int64_t begun = 0;
  int64_t completed = 0;
  auto operator<=>(const GroupCount&) const = default;
};

// A rank's groups by size, then in the order in which they were made, so that the counterparts line up.
using History = std::vector<GroupCount>;

History history_of(const RankReading& rank) {
  std::vector<const ProcessGroup*> groups = rank.groups;
  std::ranges::sort(groups, {}, [](const ProcessGroup* group) {
    return std::tuple(-static_cast<int64_t>(group->size), group->name.view().size(), group->name.view());
  });
  const auto unrecorded = [](const ProcessGroup& group) {
    return group.works ? group.operations.value_or(0) : 0;
  };
  History history;
  for (const ProcessGroup* group : groups)
    history.push_back({group->size, group->enqueued.value_or(unrecorded(*group)),
                       group->completed.value_or(unrecorded(*group))});
  return history;
}

bool is_earlier(const History& one, const History& other) {
  return std::ranges::equal(one, other, [](const GroupCount& own, const GroupCount& theirs) {
    return own.begun <= theirs.completed;
  });
}

// Ranks with other kinds of groups tell nothing about each other.
bool contradict(const History& one, const History& other) {
  return one != other && std::ranges::equal(one, other, {}, &GroupCount::size, &GroupCount::size) &&
         !is_earlier(one, other) && !is_earlier(other, one);
}

// Empty unless the knot is one of collectives alone.
Ranks ranks_in(const Report& report, const Knot& knot) {
  Ranks ranks;
  for (const ActorId id : knot.members) {
    const Actor& actor = report.graph[id];
    if (actor.kind == ActorKind::collective) continue;
    const RankReading* rank = actor.kind == ActorKind::thread ? rank_led_by(report, actor.thread()) : nullptr;
    if (rank == nullptr || report.graph[actor.waits_for.front().to].kind != ActorKind::collective) return {};
    ranks.push_back(rank);
  }
  std::ranges::sort(ranks, {}, &RankReading::rank);
  return ranks;
}

ActorId collective_of(const Report& report, const RankReading& rank) {
  return report.graph[report.graph.actor_of(*rank.lead)].waits_for.front().to;
}

Ranks waiting_in(const Report& report, const Ranks& ranks, ActorId collective) {
  Ranks found;
  std::ranges::copy_if(ranks, std::back_inserter(found),
                       [&](const RankReading* rank) { return collective_of(report, *rank) == collective; });
  return found;
}

std::string waits_in_words(const Report& report, const Ranks& ranks) {
  const CollectiveWait& wait = *ranks.front()->collective;
  return fmt::format("{} in {} of {}", ranks_with_verb(numbers_of(ranks), "waits", "wait"),
                     collective_words(wait), group_words(report, *wait.group));
}

Finding mismatch_of(const Report& report, const Standstill& standstill, const Knot& knot, const Ranks& odd) {
  const RankReading& first = *odd.front();
  Finding finding{.kind = FindingKind::collective_mismatch,
                  .remedy =
                      "Every rank must call the same collectives in the same order. Look for a branch that "
                      "depends on the rank, or on its data.",
                  .ranks = numbers_of(odd),
                  .edges = edges_of(report, standstill.waiting)};
  for (const RankReading* rank : odd) finding.threads.push_back(*rank->lead);

  // Of the collectives that lack this rank, it skipped the earliest: the one whose waiters have begun the
  // fewest.
  Ranks left_waiting;
  for (const WaitEdge& edge : report.graph.edges_among(knot.members)) {
    if (edge.to != report.graph.actor_of(*first.lead)) continue;
    const Ranks ranks = waiting_in(report, standstill.waiting, edge.from);
    const auto place = [&](const Ranks& each) {
      const History history = history_of(*each.front());
      return std::accumulate(
          history.begin(), history.end(), uint64_t{0},
          [](uint64_t sum, const GroupCount& group) { return sum + static_cast<uint64_t>(group.begun); });
    };
    if (left_waiting.empty() || place(ranks) < place(left_waiting)) left_waiting = ranks;
  }
  const Ranks alike = waiting_in(report, odd, collective_of(report, first));
  finding.summary =
      fmt::format("{}, but {}", waits_in_words(report, alike), waits_in_words(report, left_waiting));
  const ProcessGroup& skipped = *left_waiting.front()->collective->group;
  finding.evidence.push_back(
      fmt::format("Rank {} has not begun collective {} of {}, and waits in another group instead.",
                  first.rank, static_cast<uint64_t>(*skipped.completed) + 1, group_words(report, skipped)));
  std::set<const RankReading*> told(alike.begin(), alike.end());
  told.insert(left_waiting.begin(), left_waiting.end());
  Ranks rest;
  std::ranges::copy_if(standstill.waiting, std::back_inserter(rest),
                       [&](const RankReading* rank) { return !told.contains(rank); });
  std::vector<Ranks> classes;
  for (const Ranks& ranks : {alike, left_waiting, rest})
    std::ranges::move(by_class(*report.job, ranks), std::back_inserter(classes));
  add_classes(report, classes, finding);
  add_handled_exception(report, first, finding);
  finding.evidence.push_back(standstill.basis());
  return finding;
}

}  // namespace

Ranks out_of_step(const Ranks& waiting, const Ranks& cycle) {
  std::map<History, size_t> counts;
  for (const RankReading* rank : waiting) ++counts[history_of(*rank)];
  if (counts.size() > limits::rank_histories) return cycle;
  std::map<History, size_t> contradictions;
  size_t most = 0;
  for (const RankReading* rank : cycle) {
    const auto [entry, is_new] = contradictions.try_emplace(history_of(*rank));
    if (!is_new) continue;
    for (const auto& [other, count] : counts) entry->second += contradict(entry->first, other) ? count : 0;
    most = std::max(most, entry->second);
  }
  Ranks odd;
  std::ranges::copy_if(cycle, std::back_inserter(odd),
                       [&](const RankReading* rank) { return contradictions[history_of(*rank)] == most; });
  return odd;
}

std::optional<Finding> find_collective_cycle(const Report& report, const Standstill& standstill) {
  Ranks members;
  for (const Knot& knot : report.graph.knots())
    std::ranges::copy(ranks_in(report, knot), std::back_inserter(members));
  if (members.empty()) return std::nullopt;
  std::ranges::sort(members, {}, &RankReading::rank);
  const Ranks odd = out_of_step(standstill.waiting, members);
  const ActorId first = report.graph.actor_of(*odd.front()->lead);
  const auto knot = std::ranges::find_if(
      report.graph.knots(), [&](const Knot& each) { return std::ranges::count(each.members, first) > 0; });
  return mismatch_of(report, standstill, *knot, odd);
}

}  // namespace unknot
