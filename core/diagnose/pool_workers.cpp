#include "core/diagnose/pool_workers.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/reading/job_reading.h"

namespace unknot::limits {
// Of one pool, in each wait for it. The graph has them all, but only once.
inline constexpr size_t named_workers = 256;
}  // namespace unknot::limits

namespace unknot {
namespace {

class WorkerNames {
 public:
  WorkerNames(const Report& report, size_t process)
      : report_(report), index_(process), process_(report.snapshot.processes[process]) {
    for (const Future& future : process_.futures) futures_[future.address] = &future;
    for (const WorkerPool& pool : process_.pools) pools_[pool.address] = &pool;
  }

  std::vector<Releaser> of(const Wait& wait) {
    releasers_.clear();
    std::set<std::pair<std::optional<Address>, bool>> pools{{wait.pool, false}};
    for (const Address address : wait.futures) {
      const Future* future = futures_[address];
      if (future == nullptr || future->task || future->state == FutureState::scheduled) return {};
      if (future->tid)
        add({.tid = future->tid, .basis = "a worker of a ThreadPoolExecutor is running the future's task"});
      pools.emplace(future->pool, future->state == FutureState::queued);
    }
    for (const auto& [address, is_queued] : pools) {
      const WorkerPool* pool = address ? pools_[*address] : nullptr;
      if (pool == nullptr) continue;
      if (pool->threads.size() + pool->processes.size() > limits::named_workers) return {};
      is_queued ? add_any_worker(*pool) : add_busy_workers(*pool);
    }
    std::vector<Releaser> all;
    all.reserve(releasers_.size());
    for (auto& [who, releaser] : releasers_) all.push_back(std::move(releaser));
    return all;
  }

 private:
  void add(Releaser releaser) {
    releaser.certainty = Certainty::likely;
    releasers_.try_emplace({releaser.pid, releaser.tid}, releaser);
  }

  void add_any_worker(const WorkerPool& pool) {
    for (const ThreadId tid : pool.threads)
      add({.tid = tid,
           .basis = fmt::format("the future's task is queued in a {} that has all of its workers",
                                pool.name.view())});
  }

  void add_busy_workers(const WorkerPool& pool) {
    const std::string basis =
        fmt::format("the workers of the {} that are not idle have its tasks", pool.name.view());
    std::set<ProcessId> processes(pool.processes.begin(), pool.processes.end());
    for (const ThreadRef worker : workers_of(report_, index_, pool)) {
      const bool is_idle = !report_.reading(worker).idle_in.empty();
      if (worker.process == index_ && !is_idle) add({.tid = report_.thread(worker).tid, .basis = basis});
      if (worker.process != index_ && is_idle) processes.erase(*report_.process(worker).pid);
    }
    for (const ProcessId pid : processes) add({.pid = pid, .basis = basis});
  }

  const Report& report_;
  size_t index_;
  const Process& process_;
  std::unordered_map<Address, const Future*> futures_;
  std::unordered_map<Address, const WorkerPool*> pools_;
  std::map<std::pair<std::optional<ProcessId>, std::optional<ThreadId>>, Releaser> releasers_;
};

}  // namespace

std::vector<ThreadRef> workers_of(const Report& report, size_t process, const WorkerPool& pool) {
  std::vector<ThreadRef> workers;
  for (const ThreadId tid : pool.threads) {
    if (const auto ref = report.find_thread(process, tid)) workers.push_back(*ref);
  }
  const std::vector<Process>& all = report.snapshot.processes;
  for (size_t other = 0; other < all.size() && !pool.processes.empty(); ++other) {
    if (other == process || all[other].host != all[process].host ||
        std::ranges::count(pool.processes, all[other].pid) == 0)
      continue;
    if (const auto main = main_thread(report, other)) workers.push_back(*main);
  }
  return workers;
}

std::map<size_t, AwaitedWorker> awaited_workers(const Report& report) {
  const WaitGraph& graph = report.graph;
  std::map<size_t, AwaitedWorker> workers;
  for (size_t index = 0; index < report.readings.size() && graph.size() > 0; ++index) {
    const auto main =
        report.snapshot.processes[index].pools.empty() ? std::nullopt : main_thread(report, index);
    if (!main) continue;
    const ActorId start = graph.actor_of(*main);
    std::vector<ActorId> chain =
        graph.awaited_by({&start, 1}, [&](ActorId id) { return graph[id].process == index; });
    chain.insert(chain.begin(), start);
    for (const ActorId pool : chain) {
      if (graph[pool].kind != ActorKind::pool) continue;
      for (const WaitEdge& edge : graph[pool].waits_for) {
        if (graph[edge.to].process != index)
          workers.try_emplace(graph[edge.to].process,
                              AwaitedWorker{*main, pool, graph.shortest_way(start, edge.to)});
      }
    }
  }
  return workers;
}

std::set<size_t> idle_workers(const Report& report) {
  std::set<size_t> idle;
  for (size_t index = 0; index < report.readings.size(); ++index) {
    for (const WorkerPool& pool : report.snapshot.processes[index].pools) {
      for (const ThreadRef worker : workers_of(report, index, pool)) {
        if (worker.process != index && !report.reading(worker).idle_in.empty()) idle.insert(worker.process);
      }
    }
  }
  return idle;
}

void name_workers(Report& report) {
  for (ThreadRef ref; ref.process < report.readings.size(); ++ref.process) {
    if (report.process(ref).futures.empty() && report.process(ref).pools.empty()) continue;
    WorkerNames names(report, ref.process);
    for (ref.thread = 0; ref.thread < report.readings[ref.process].size(); ++ref.thread) {
      const Wait* wait = report.wait(ref);
      if (wait == nullptr || is_lock(wait->kind) || (wait->futures.empty() && !wait->pool)) continue;
      Wait named = *wait;
      named.releasers = names.of(*wait);
      report.readings[ref.process][ref.thread].inferred_wait = std::move(named);
    }
  }
}

}  // namespace unknot
