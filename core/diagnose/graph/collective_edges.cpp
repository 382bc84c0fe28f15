// An actor for each collective that ranks wait in, with edges to the ranks that have not come.
#include <algorithm>
#include <set>

#include "core/diagnose/graph/builders.h"
#include "core/diagnose/job/standstill.h"

namespace unknot {
namespace {

class CollectiveEdges {
 public:
  explicit CollectiveEdges(GraphBuilder& builder)
      : report_(builder.report), graph_(builder.graph), standstill_(report_) {}

  void link() {
    if (standstill_.waiting.empty()) return;
    for (const RankReading* rank : standstill_.waiting) link_waiter(*rank);
    for (const RankReading* rank : standstill_.waiting) link_if_behind(*rank, true);
    for (const RankReading* rank : standstill_.queued) link_if_behind(*rank, true);
    // While a member of a waiters' group makes progress, it may be the one that they wait for.
    if (std::ranges::any_of(standstill_.advancing,
                            [&](const RankReading* rank) { return shares_a_group(*rank); }))
      return;
    // Only the counters can blame a rank while others move, or beside one that is stopped.
    const bool needs_counters = standstill_.advances() || !standstill_.stopped.empty();
    for (const RankReading* rank : standstill_.elsewhere) {
      if (!link_if_behind(*rank, true) && !needs_counters) link_uncounted(*rank, false);
    }
    if (standstill_.advances()) return;
    for (const RankReading* rank : standstill_.stopped) {
      if (!link_if_behind(*rank, false)) link_uncounted(*rank, true);
    }
  }

 private:
  const std::vector<ProcessGroup>& groups_of(const RankReading& rank) const {
    return report_.snapshot.processes[rank.process].process_groups;
  }

  bool shares_a_group(const RankReading& rank) const {
    return std::ranges::any_of(groups_of(rank),
                               [&](const ProcessGroup& group) { return counted_.contains(key_of(group)); });
  }

  // Old releases give groups no names, so those of one size cannot be told apart.
  bool is_distinct(const RankReading& rank, const ProcessGroup& group) const {
    return std::ranges::count(groups_of(rank), key_of(group), key_of) == 1 &&
           (!group.name.empty() || group.size == report_.job->world_size);
  }

  void link_waiter(const RankReading& rank) {
    const ProcessGroup* group = rank.collective->group;
    const bool is_counted = group != nullptr && group->completed;
    std::optional<ActorId>& collective =
        is_counted ? counted_[key_of(*group)][*group->completed] : uncounted_;
    if (!collective)
      collective = graph_.add({ActorKind::collective, rank.lead->process, rank.lead->thread, true});
    if (!first_) first_ = collective;
    // A healthy job looks hung in most single samples. With work open in several groups, the wait may be for
    // any.
    const auto open = std::ranges::count_if(
        groups_of(rank), [](const ProcessGroup& each) { return each.enqueued > each.completed; });
    const bool binds = is_counted && !standstill_.is_single_look() && open == 1 && is_distinct(rank, *group);
    const ActorId id = graph_.actor_of(*rank.lead);
    graph_[id].waits_for = {{id, *collective, Certainty::likely, binds}};
  }

  bool link_if_behind(const RankReading& rank, bool binds) {
    bool is_behind = false;
    for (const ProcessGroup& own : groups_of(rank)) {
      const auto group = counted_.find(key_of(own));
      if (group == counted_.end() || !own.enqueued) continue;
      // The first collective that it has not begun is enough: the later ones wait behind that.
      const auto collective = group->second.lower_bound(*own.enqueued);
      if (collective == group->second.end()) continue;
      graph_.add({*collective->second, graph_.actor_of(*rank.lead), Certainty::proven,
                  binds && is_distinct(rank, own)});
      is_behind = true;
    }
    return is_behind;
  }

  // A rank that has done its part, or is in none of the waiters' groups, is elsewhere with every right. One
  // that is stopped has not done its part, whatever it has begun.
  void link_uncounted(const RankReading& rank, bool is_stopped) {
    std::optional<ActorId> collective = groups_of(rank).empty() && !uncounted_ ? first_ : uncounted_;
    for (const ProcessGroup& own : groups_of(rank)) {
      const auto group = counted_.find(key_of(own));
      if (group != counted_.end() && (is_stopped || !own.enqueued))
        collective = group->second.begin()->second;
    }
    if (collective) graph_.add({*collective, graph_.actor_of(*rank.lead), Certainty::likely, false});
  }

  const Report& report_;
  WaitGraph& graph_;
  Standstill standstill_;
  std::map<GroupKey, std::map<int64_t, std::optional<ActorId>>> counted_;  // By how many came before.
  std::optional<ActorId> uncounted_;  // Stands for all that no counter shows.
  std::optional<ActorId> first_;
};

}  // namespace

void link_collectives(GraphBuilder& builder) {
  if (builder.report.job && builder.report.job->is_whole_job) CollectiveEdges(builder).link();
}

}  // namespace unknot
