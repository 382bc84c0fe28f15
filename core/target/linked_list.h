// Walking a list in the target, which may be damaged or changing.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "core/base/address.h"

namespace unknot {

struct LinkedList {
  enum class End { complete, unreadable, loops, too_long };

  std::vector<Address> nodes;
  End end = End::complete;
};

// `next(node)` gives the following node, null at the end, or nothing if `node` cannot be read.
// Each node is listed once, also when the list loops.
template <class Next>
LinkedList walk_list(Address first, size_t limit, Next next) {
  LinkedList list;
  auto& nodes = list.nodes;
  size_t marked = 0;  // Brent's cycle check: compare with the node at the last power of two.
  for (Address node = first; node;) {
    if (!nodes.empty() && node == nodes[marked]) {
      const size_t period = nodes.size() - marked;
      size_t start = 0;
      while (start < marked && nodes[start] != nodes[start + period]) ++start;
      nodes.resize(start + period);
      list.end = LinkedList::End::loops;
      break;
    }
    if (nodes.size() == limit) {
      list.end = LinkedList::End::too_long;
      break;
    }
    const std::optional<Address> following = next(node);
    if (!following) {
      list.end = LinkedList::End::unreadable;
      break;
    }
    if (nodes.size() > 2 * marked) marked = nodes.size();
    nodes.push_back(node);
    node = *following;
  }
  return list;
}

}  // namespace unknot
