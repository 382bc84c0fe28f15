// Who is stuck for good in a graph of waits, and behind whom. It knows nothing about threads.
#pragma once

#include <cstddef>
#include <vector>

namespace unknot {

struct WaitNode {
  std::vector<size_t> releasers;
  // How many of them must act before this node can. With 0 it is free; with more than it has, it never is.
  size_t needed = 0;
};

// Nodes that wait only for each other, or one node that waits for nobody who exists.
struct Knot {
  std::vector<size_t> members;  // Each mostly waits for the next.
  std::vector<size_t> queued;   // Stuck behind the members.
};

// Takes time in proportion to nodes and edges, and no stack.
std::vector<Knot> find_knots(const std::vector<WaitNode>& nodes);

}  // namespace unknot
