#include "core/capture/locks/pool_futures.h"

#include <algorithm>

#include "core/capture/locks/python_lock_finder.h"
#include "core/python/dict.h"
#include "core/python/values/containers.h"

namespace unknot {
namespace {

using python::PythonFrame;

// What follows a SimpleQueue's first word from 3.13 on. Before, its third word is a list.
struct Ring {
  uint64_t put_index, get_index;
  Address items;
  uint64_t capacity, count;
};

}  // namespace

Address PoolFutures::local(const PythonFrame& frame, std::string_view name) {
  for (const python::NamedValue& variable : locals_.of(frame)) {
    if (variable.name == name) return variable.value;
  }
  return {};
}

std::vector<Address> PoolFutures::queued_in(Address queue) {
  const Address members = queue + objects_.layout.object_size;
  const bool is_simple = types_.inherits(queue, "_queue.SimpleQueue");
  if (!is_simple || objects_.layout.minor < 13) {
    const Address sequence = is_simple ? objects_.memory.follow(members + 2 * word_bytes)
                                       : python::attribute(objects_, queue, "queue");
    auto items = python::items_of(types_, sequence, limits::pool_futures);
    return items ? std::move(items->values) : std::vector<Address>();
  }
  const auto ring = objects_.memory.read<Ring>(members + word_bytes);
  if (!ring || ring->count > ring->capacity) return {};
  std::vector<Address> items(std::min<uint64_t>(ring->count, limits::pool_futures));
  for (size_t i = 0; i < items.size(); ++i) {
    items[i] = objects_.memory.follow(ring->items + (ring->get_index + i) % ring->capacity * word_bytes);
  }
  return items;
}

void PoolFutures::find_workers() {
  for (const python::ThreadState& state : copy_.python.threads) {
    const auto& frames = state.stack.frames;
    const auto loop = std::find_if(frames.rbegin(), frames.rend(), [](const PythonFrame& frame) {
      return runs(frame, "futures/thread.py", "_worker");
    });
    if (loop == frames.rend()) continue;
    Pool& pool = pools_[local(*loop, "work_queue")];
    pool.executor = objects_.pointer(local(*loop, "executor_reference"), objects_.layout.weakref_target);
    pool.workers.push_back(state.address);
    if (const auto item = loop + 1; item != frames.rend() && runs(*item, "futures/thread.py", "run")) {
      running_[python::attribute(objects_, locals_.slot(*item, 0), "future")] = state.address;
    }
  }
  running_.erase(Address());
}

void PoolFutures::find_queued() {
  for (const auto& [queue, pool] : pools_) {
    // A pool that may still grow starts another worker for what is queued.
    const auto size = objects_.unsigned_int(python::attribute(objects_, pool.executor, "_max_workers"));
    if (size != pool.workers.size()) continue;
    for (const Address item : queued_in(queue)) queued_[python::attribute(objects_, item, "future")] = &pool;
  }
  queued_.erase(Address());
}

bool PoolFutures::is_done(Address future) const {
  const Address state = python::attribute(objects_, future, "_state");
  return !objects_.text_equals(state, "PENDING") && !objects_.text_equals(state, "RUNNING");
}

std::vector<Address> PoolFutures::futures_of(const PythonFrame& frame) {
  const bool is_wait = frame.code->name == "wait";
  if (!is_wait && frame.code->name != "as_completed") return {locals_.slot(frame, 0)};
  auto items = python::items_of(types_, local(frame, is_wait ? "not_done" : "pending"), limits::pool_futures);
  if (!items || items->values.size() < items->total) return {};
  if (is_wait && objects_.text_equals(local(frame, "return_when"), "ALL_COMPLETED")) {
    std::erase_if(items->values, [&](Address future) { return is_done(future); });
  }
  return std::move(items->values);
}

PoolWorkers PoolFutures::workers_for(const python::ThreadState& waiter) {
  const auto frame = std::ranges::find_if_not(
      waiter.stack.frames, [](const PythonFrame& each) { return runs(each, "threading.py", "wait"); });
  if (frame == waiter.stack.frames.end() || !frame->code->file.view().ends_with("futures/_base.py"))
    return {};
  if (!std::exchange(knows_workers_, true)) find_workers();
  PoolWorkers workers;
  const Pool* added = nullptr;
  for (const Address future : futures_of(*frame)) {
    // Its waiter is about to wake, though the worker may still be in its callbacks.
    if (is_done(future)) return {};
    if (const auto running = running_.find(future); running != running_.end()) {
      workers[running->second] = true;
      continue;
    }
    if (!std::exchange(knows_queued_, true)) find_queued();
    const auto queued = queued_.find(future);
    if (queued == queued_.end()) return {};
    if (std::exchange(added, queued->second) == queued->second) continue;
    for (const Address worker : added->workers) workers.try_emplace(worker, false);
  }
  return workers;
}

}  // namespace unknot
