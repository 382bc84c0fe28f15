#include "core/graph/knots.h"

#include <algorithm>
#include <cstdint>
#include <utility>

namespace unknot {
namespace {

using Edges = std::vector<std::vector<size_t>>;

Edges waiters_of_each(const std::vector<WaitNode>& nodes) {
  Edges waiters(nodes.size());
  for (size_t node = 0; node < nodes.size(); ++node) {
    for (const size_t releaser : nodes[node].releasers) waiters[releaser].push_back(node);
  }
  return waiters;
}

// Lets every free node release its waiters, until only the stuck are left.
std::vector<bool> stuck_nodes(const std::vector<WaitNode>& nodes, const Edges& waiters) {
  std::vector<size_t> lacking(nodes.size());
  std::vector<size_t> freed;
  for (size_t node = 0; node < nodes.size(); ++node) {
    lacking[node] = nodes[node].needed;
    if (lacking[node] == 0) freed.push_back(node);
  }
  std::vector<bool> stuck(nodes.size(), true);
  for (size_t next = 0; next < freed.size(); ++next) {
    stuck[freed[next]] = false;
    for (const size_t waiter : waiters[freed[next]]) {
      if (lacking[waiter] == 0) continue;
      if (--lacking[waiter] == 0) freed.push_back(waiter);
    }
  }
  return stuck;
}

// Depth first from `start` through the nodes that are still `open`, which it closes.
// Appends each node when all that it leads to is done.
void walk(size_t start, const Edges& edges, std::vector<bool>& open, std::vector<size_t>& done) {
  if (!open[start]) return;
  open[start] = false;
  std::vector<std::pair<size_t, size_t>> path{{start, 0}};
  while (!path.empty()) {
    const auto [node, edge] = path.back();
    if (edge == edges[node].size()) {
      done.push_back(node);
      path.pop_back();
      continue;
    }
    ++path.back().second;
    if (const size_t next = edges[node][edge]; open[next]) {
      open[next] = false;
      path.emplace_back(next, 0);
    }
  }
}

}  // namespace

// Kosaraju's algorithm. It meets a strongly connected component only after all that this waits for.
std::vector<Knot> find_knots(const std::vector<WaitNode>& nodes) {
  const Edges waiters = waiters_of_each(nodes);
  const std::vector<bool> stuck = stuck_nodes(nodes, waiters);
  Edges releasers(nodes.size());
  std::vector<size_t> order;
  std::vector<bool> open = stuck;
  for (size_t node = 0; node < nodes.size(); ++node) {
    if (stuck[node]) releasers[node] = nodes[node].releasers;
    walk(node, waiters, open, order);
  }

  constexpr size_t none = SIZE_MAX;
  std::vector<size_t> knot_of(nodes.size(), none);
  std::vector<Knot> knots;
  open = stuck;
  std::ranges::reverse(order);
  for (const size_t start : order) {
    std::vector<size_t> component;
    walk(start, releasers, open, component);
    if (component.empty()) continue;
    std::ranges::reverse(component);
    size_t behind = none;
    for (const size_t node : component) {
      for (const size_t releaser : releasers[node]) behind = std::min(behind, knot_of[releaser]);
    }
    for (const size_t node : component) knot_of[node] = std::min(behind, knots.size());
    if (behind == none) {
      std::ranges::rotate(component, std::ranges::min_element(component));
      knots.push_back({.members = std::move(component)});
    } else {
      knots[behind].queued.insert(knots[behind].queued.end(), component.begin(), component.end());
    }
  }
  std::ranges::reverse(knots);
  return knots;
}

}  // namespace unknot
