#include "core/python/futures/thread_pools.h"

#include <algorithm>

#include "core/python/dict.h"
#include "core/python/limits.h"
#include "core/python/markers.h"
#include "core/python/values/containers.h"

namespace unknot::python {
namespace {

// What follows a SimpleQueue's first word from 3.13 on. Before, its third word is a list.
struct Ring {
  uint64_t put_index, get_index;
  Address items;
  uint64_t capacity, count;
};

}  // namespace

ThreadPools::ThreadPools(Types& types, Locals& locals, const Interpreters& interpreters)
    : types_(types), objects_(types.objects) {
  constexpr std::string_view file = "concurrent/futures/thread.py";
  for (const ThreadState& state : interpreters.threads) {
    const auto& frames = state.stack.frames;
    const auto loop = std::find_if(frames.rbegin(), frames.rend(), [&](const PythonFrame& frame) {
      return runs_function(frame, file, "_worker");
    });
    if (loop == frames.rend()) continue;
    Pool& pool = pools_[locals.named(*loop, "work_queue")];
    pool.executor =
        objects_.pointer(locals.named(*loop, "executor_reference"), objects_.layout.weakref_target);
    pool.workers.thread_states.push_back(state.address);
    if (const auto item = loop + 1; item != frames.rend() && runs_function(*item, file, "run"))
      running_[attribute(objects_, locals.slot(*item, 0), "future")] = state.address;
  }
  running_.erase(Address());
}

std::vector<Address> ThreadPools::queued_in(Address queue) {
  const Address members = queue + objects_.layout.object_size;
  const bool is_simple = types_.inherits(queue, "_queue.SimpleQueue");
  if (!is_simple || objects_.layout.minor < 13) {
    const Address sequence =
        is_simple ? objects_.memory.follow(members + 2 * word_bytes) : attribute(objects_, queue, "queue");
    auto items = items_of(types_, sequence, limits::pool_futures);
    return items ? std::move(items->values) : std::vector<Address>();
  }
  const auto ring = objects_.memory.read<Ring>(members + word_bytes);
  if (!ring || ring->count > ring->capacity) return {};
  std::vector<Address> items(std::min<uint64_t>(ring->count, limits::pool_futures));
  for (size_t i = 0; i < items.size(); ++i)
    items[i] = objects_.memory.follow(ring->items + (ring->get_index + i) % ring->capacity * word_bytes);
  return items;
}

void ThreadPools::find_queued() {
  auto& queued = queued_.emplace();
  for (const auto& [queue, pool] : pools_) {
    // A pool that may still grow starts another worker for what is queued.
    const auto size = objects_.unsigned_int(attribute(objects_, pool.executor, "_max_workers"));
    if (size != pool.workers.thread_states.size()) continue;
    for (const Address item : queued_in(queue)) queued[attribute(objects_, item, "future")] = queue;
  }
  queued.erase(Address());
}

std::optional<CopiedFuture> ThreadPools::find(Address future) {
  if (const auto running = running_.find(future); running != running_.end())
    return CopiedFuture{{future, FutureState::running}, running->second};
  if (!queued_) find_queued();
  const auto queued = queued_->find(future);
  if (queued == queued_->end()) return std::nullopt;
  return CopiedFuture{{.address = future, .state = FutureState::queued, .pool = queued->second}};
}

}  // namespace unknot::python
