#include "core/snapshot/profile.h"

#include <utility>

#include "core/snapshot/limits.h"

namespace unknot {

std::vector<const Frame*> Profile::frames_of(int stack) const {
  std::vector<const Frame*> found;
  for (; stack != no_stack; stack = node_callers[stack])
    found.push_back(&frames.frames()[node_frames[stack]]);
  return found;
}

bool Profile::is_sound() const {
  const auto is_amount = [](auto number) { return number >= 0 && static_cast<double>(number) < 1e12; };
  const auto is_node = [](int node, size_t end) { return node >= no_stack && std::cmp_less(node, end); };
  if (!is_amount(rate) || !is_amount(seconds) || !is_amount(rounds) || !is_amount(torn) ||
      !is_amount(missed) || missed > rounds || !is_amount(collectives.value_or(0)) ||
      node_frames.size() != node_callers.size())
    return false;
  std::vector<size_t> depths;
  const auto depth_of = [&](int node) { return node == no_stack ? 0 : depths[node]; };
  for (size_t node = 0; node < node_frames.size(); ++node) {
    if (!is_node(node_callers[node], node) ||
        static_cast<size_t>(node_frames[node]) >= frames.frames().size())
      return false;
    depths.push_back(depth_of(node_callers[node]) + 1);
    if (depths.back() > limits::profile_depth) return false;
  }
  size_t total = 0;
  for (const ProfiledThread& thread : threads) {
    if (!is_amount(thread.cpu_seconds)) return false;
    for (const ProfileCount& count : thread.counts) {
      if (!is_node(count.state.stack, depths.size()) || !is_amount(count.samples) || !is_amount(count.sleeps))
        return false;
      total += depth_of(count.state.stack);
    }
  }
  return total <= limits::profile_frames;
}

}  // namespace unknot
