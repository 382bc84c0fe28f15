#include "core/python/futures/worker_pools.h"

#include <algorithm>

#include "core/python/limits.h"
#include "core/python/values/containers.h"

namespace unknot::python {
namespace {

class PoolFinder {
 public:
  PoolFinder(Types& types, Locals& locals, Markers& markers, const Interpreters& interpreters)
      : types_(types), locals_(locals), markers_(markers), interpreters_(interpreters) {}

  WorkerPools found;

  void look_at(const ThreadState& state) {
    const std::span frames(state.stack.frames);
    for (const PythonFrame& frame : frames.first(std::min(frames.size(), limits::pool_call_frames))) {
      if (markers_.is(frame, Marker::starts_worker)) return;  // The frames beyond are its parent's.
      for (const WorkersRule* rule : rules_for(frame)) {
        if (add(state, frame, *rule)) return;
      }
    }
  }

 private:
  const std::vector<const WorkersRule*>& rules_for(const PythonFrame& frame) {
    const auto [known, is_new] = rules_.try_emplace(frame.code->address);
    for (const WorkersRule& rule :
         is_new ? std::span(markers_.rules.workers) : std::span<const WorkersRule>()) {
      if (frame_matches(rule.frame, frame)) known->second.push_back(&rule);
    }
    return known->second;
  }

  std::vector<Address> step(std::span<const Address> objects, std::string_view name) {
    std::vector<Address> next;
    for (const Address object : objects) {
      if (name != "*") {
        if (const Address value = types_.own_attribute(object, name)) next.push_back(value);
      } else if (const auto items = items_of(types_, object, limits::pool_futures - next.size())) {
        next.insert(next.end(), items->values.begin(), items->values.end());
      }
    }
    return next;
  }

  // The objects at the end of the first path that leads to any.
  std::vector<Address> follow(const PythonFrame& frame, const Globs& paths) {
    for (std::string_view path : paths) {
      const auto take_name = [&] {
        const std::string_view name = path.substr(0, path.find('.'));
        path.remove_prefix(std::min(path.size(), name.size() + 1));
        return name;
      };
      std::vector<Address> objects{locals_.named(frame, take_name())};
      while (!path.empty()) objects = step(objects, take_name());
      if (!objects.empty()) return objects;
    }
    return {};
  }

  Address state_with(std::optional<uint64_t> ident) {
    if (states_.empty()) {
      for (const ThreadState& state : interpreters_.threads) states_[state.ident] = state.address;
    }
    return ident ? states_[*ident] : Address();
  }

  bool add(const ThreadState& state, const PythonFrame& frame, const WorkersRule& rule) {
    const std::vector<Address> futures = follow(frame, rule.futures);
    if (futures.empty() && !rule.futures.empty()) return false;
    const std::vector<Address> processes = follow(frame, rule.processes);
    const std::vector<Address> threads = follow(frame, rule.threads);
    CopiedPool pool{.name = rule.name};
    for (const Address number : processes) {
      if (const auto pid = types_.objects.unsigned_int(number); pid && std::in_range<int32_t>(*pid))
        pool.processes.push_back(static_cast<ProcessId>(*pid));
    }
    for (const Address number : threads) {
      if (const Address worker = state_with(types_.objects.unsigned_int(number)))
        pool.thread_states.push_back(worker);
    }
    if (pool.processes.empty() && pool.thread_states.empty()) return false;
    // Every path to a pool leads to the same objects, so the first of them stands for it.
    const Address address = pool.processes.empty() ? threads.front() : processes.front();
    found.pools.try_emplace(address, std::move(pool));
    found.by_waiter[state.address] = address;
    for (const Address future : futures) found.by_future[future] = address;
    return true;
  }

  Types& types_;
  Locals& locals_;
  Markers& markers_;
  const Interpreters& interpreters_;
  std::unordered_map<Address, std::vector<const WorkersRule*>> rules_;  // By code object.
  std::unordered_map<uint64_t, Address> states_;                        // By ident.
};

}  // namespace

WorkerPools find_worker_pools(Types& types, Locals& locals, Markers& markers,
                              const Interpreters& interpreters) {
  PoolFinder finder(types, locals, markers, interpreters);
  for (const ThreadState& state : interpreters.threads) finder.look_at(state);
  return std::move(finder.found);
}

}  // namespace unknot::python
