#include "core/graph/wait_graph.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

namespace unknot {
namespace {

WaitNode node_of(const Actor& actor) {
  if (actor.kind == ActorKind::gone) return {.needed = 1};
  WaitNode node;
  for (const WaitEdge& edge : actor.waits_for) {
    if (edge.binds) {
      node.releasers.push_back(edge.to);
    } else if (!actor.needs_all) {
      return {};
    }
  }
  node.needed = actor.needs_all ? node.releasers.size() : std::min<size_t>(node.releasers.size(), 1);
  return node;
}

}  // namespace

WaitGraph::WaitGraph(const Snapshot& snapshot) {
  for (size_t process = 0; process < snapshot.processes.size(); ++process) {
    first_thread_.push_back(actors_.size());
    for (size_t thread = 0; thread < snapshot.processes[process].threads.size(); ++thread)
      actors_.push_back({ActorKind::thread, process, thread});
  }
}

ActorId WaitGraph::add(Actor actor) {
  actors_.push_back(std::move(actor));
  return actors_.size() - 1;
}

void WaitGraph::solve() {
  std::vector<WaitNode> nodes(actors_.size());
  std::ranges::transform(actors_, nodes.begin(), node_of);
  knots_ = find_knots(nodes);
  stuck_.assign(actors_.size(), false);
  for (const Knot& knot : knots_) {
    for (const ActorId id : knot.members) stuck_[id] = true;
    for (const ActorId id : knot.queued) stuck_[id] = true;
  }
}

std::vector<ActorId> WaitGraph::smallest_knot(const Knot& knot, ActorId start) const {
  std::unordered_map<ActorId, std::vector<ActorId>> waiters;
  for (const WaitEdge& edge : edges_among(knot.members)) {
    if (edge.binds) waiters[edge.to].push_back(edge.from);
  }
  // For each member, the next step on its shortest way back to the start.
  std::unordered_map<ActorId, ActorId> next;
  std::vector<ActorId> nearest_first{start};
  for (size_t i = 0; i < nearest_first.size(); ++i) {
    const ActorId awaited = nearest_first[i];
    for (const ActorId waiter : waiters[awaited]) {
      if (next.try_emplace(waiter, awaited).second && waiter != start) nearest_first.push_back(waiter);
    }
  }
  std::vector<ActorId> kept;
  std::unordered_set<ActorId> seen;
  for (std::vector<ActorId> pending{start}; !pending.empty();) {
    const ActorId id = pending.back();
    pending.pop_back();
    if (!seen.insert(id).second) continue;
    kept.push_back(id);
    for (const WaitEdge& edge : std::views::reverse(actors_[id].waits_for)) {
      if (!actors_[id].needs_all || edge.to == next[id]) pending.push_back(edge.to);
    }
  }
  return kept.size() == knot.members.size() && start == knot.members.front() ? knot.members : kept;
}

std::vector<ActorId> WaitGraph::awaited_by(std::span<const ActorId> starts,
                                           const std::function<bool(ActorId)>& follow) const {
  std::vector<ActorId> found;
  std::unordered_set<ActorId> seen(starts.begin(), starts.end());
  const auto add_awaited = [&](ActorId id) {
    for (const WaitEdge& edge : actors_[id].waits_for) {
      if (seen.insert(edge.to).second) found.push_back(edge.to);
    }
  };
  for (const ActorId id : starts) add_awaited(id);
  for (size_t next = 0; next < found.size();) {
    if (const ActorId id = found[next++]; follow(id)) add_awaited(id);
  }
  return found;
}

std::vector<WaitEdge> WaitGraph::shortest_way(ActorId from, ActorId to) const {
  std::unordered_map<ActorId, WaitEdge> reached_by;
  std::vector<ActorId> nearest_first{from};
  for (size_t i = 0; i < nearest_first.size() && !reached_by.contains(to); ++i) {
    for (const WaitEdge& edge : actors_[nearest_first[i]].waits_for) {
      if (edge.to != from && reached_by.try_emplace(edge.to, edge).second) nearest_first.push_back(edge.to);
    }
  }
  std::vector<WaitEdge> way;
  for (auto step = reached_by.find(to); step != reached_by.end(); step = reached_by.find(step->second.from))
    way.push_back(step->second);
  std::ranges::reverse(way);
  return way;
}

std::vector<WaitEdge> WaitGraph::edges_among(std::span<const ActorId> actors) const {
  const std::unordered_set<ActorId> among(actors.begin(), actors.end());
  std::vector<WaitEdge> edges;
  for (const ActorId id : actors) {
    std::ranges::copy_if(actors_[id].waits_for, std::back_inserter(edges),
                         [&](const WaitEdge& edge) { return among.contains(edge.to); });
  }
  return edges;
}

}  // namespace unknot
