#include "core/torch/gloo_group.h"

#include <algorithm>

#include "core/target/cxx_containers.h"
#include "core/target/cxx_objects.h"
#include "core/torch/limits.h"
#include "core/torch/work_kinds.h"

namespace unknot {
namespace {

struct DequePlace {
  Address item, first, last, node;

  bool is_valid() const {
    constexpr uint64_t node_bytes = 512;
    return last - first == node_bytes && first <= item && item < last;
  }
};

// The members of ProcessGroupGloo from threads_ to workInProgress_.
struct GlooQueue {
  CxxVector threads;
  uint32_t stop;
  uint32_t collective_counter;
  Address map;
  uint64_t map_size;
  DequePlace front, back;
  CxxVector in_progress;

  bool is_valid() const {
    return front.is_valid() && back.is_valid() && threads.words() > 0 &&
           threads.words() <= limits::gloo_threads && in_progress.words() == threads.words();
  }
  uint64_t queued() const {
    const uint64_t nodes = (back.node - front.node) / word_bytes;
    return (nodes * (back.last - back.first) + (back.item - back.first) - (front.item - front.first)) /
           word_bytes;
  }
};

}  // namespace

// Gloo tags each collective with the counter, so it is the one number that the ranks must agree on.
ProcessGroup read_gloo_group(Memory& memory, const Backend& backend) {
  ProcessGroup group = backend.group;
  const Address end = backend.object + limits::process_group_bytes;
  for (Address place = backend.object; place < end; place = place + word_bytes) {
    const auto queue = memory.read<GlooQueue>(place);
    if (!queue || !queue->is_valid()) continue;
    uint64_t outstanding = queue->queued();
    const auto name_of = [&](Address work) { return work_named_in(dynamic_type_name(memory, work)); };
    Text under_way;
    for (size_t i = 0; i < queue->in_progress.words(); ++i) {
      const Address work = memory.follow(queue->in_progress.begin + i * word_bytes);
      if (!work) continue;
      ++outstanding;
      // Any thread may have the oldest. Ranks that keep step must come to the same name.
      const Text name = name_of(work);
      if (under_way.empty() || (!name.empty() && name.view() < under_way.view())) under_way = name;
    }
    group.enqueued = queue->collective_counter;
    group.completed = queue->collective_counter - std::min<uint64_t>(outstanding, queue->collective_counter);
    group.collective =
        under_way.empty() && queue->queued() > 0 ? name_of(memory.follow(queue->front.item)) : under_way;
    // seq_ and local_id_ come just before it.
    if (const auto status = find_status_pointer(memory, place))
      group.operations = memory.read<int64_t>(*status - 2 * word_bytes);
    break;
  }
  return group;
}

}  // namespace unknot
