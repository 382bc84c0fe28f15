// Actors and edges for asyncio's tasks and locks, for futures, and for the pools that complete them.
#include <algorithm>
#include <unordered_set>

#include "core/diagnose/graph/builders.h"
#include "core/diagnose/pool_workers.h"
#include "core/diagnose/progress.h"
#include "core/diagnose/thread_prospects.h"

namespace unknot {
namespace {

// Neither a future nor an asyncio lock records who may complete or release it: any code could.
constexpr Certainty by_convention = Certainty::likely;

class TaskEdges {
 public:
  TaskEdges(GraphBuilder& builder, size_t process)
      : builder_(builder),
        report_(builder.report),
        graph_(builder.graph),
        index_(process),
        process_(report_.snapshot.processes[process]),
        tasks_(process_.tasks ? std::span(*process_.tasks) : std::span<const Task>()) {}

  void link() {
    first_task_ = graph_.size();
    for (size_t i = 0; i < tasks_.size(); ++i) {
      actors_[tasks_[i].address] = graph_.add({ActorKind::task, index_, i, true});
      for (const Address lock : tasks_[i].holds) holders_[lock].push_back(first_task_ + i);
      in_doubt_.insert(tasks_[i].may_release.begin(), tasks_[i].may_release.end());
    }
    for (size_t i = 0; i < process_.pools.size(); ++i) pool_places_[process_.pools[i].address] = i;
    for (size_t i = 0; i < process_.futures.size(); ++i) link_future(i);
    find_cancelled_by_timer();
    for (size_t i = 0; i < tasks_.size(); ++i) link_task(i);
    for (ThreadRef ref{index_, 0}; ref.thread < process_.threads.size(); ++ref.thread) link_waiter(ref);
  }

 private:
  std::optional<ActorId> actor_at(std::optional<Address> address) const {
    const auto found = address ? actors_.find(*address) : actors_.end();
    return found != actors_.end() ? std::optional(found->second) : std::nullopt;
  }

  // A queued task needs any worker. Where the pool does not record who has a task, an idle one has not.
  std::optional<ActorId> pool_actor(std::optional<Address> address, bool is_queued) {
    const auto place = address ? pool_places_.find(*address) : pool_places_.end();
    if (place == pool_places_.end()) return std::nullopt;
    const WorkerPool* pool = &process_.pools[place->second];
    const auto [known, is_new] = pools_.try_emplace({pool->address, is_queued});
    if (!is_new) return known->second;
    const ActorId id = known->second = graph_.add({ActorKind::pool, index_, place->second});
    const std::vector<ThreadRef> workers = workers_of(report_, index_, *pool);
    // A task may be on its way to an idle worker, so only later samples can show that none is.
    const auto stands_still = [&](ThreadRef ref) {
      return !progress_of(report_, ref).value_or(Progress{.moves = true}).any();
    };
    const bool binds = workers.size() == pool->threads.size() + pool->processes.size() &&
                       (is_queued || std::ranges::all_of(workers, stands_still));
    for (const ThreadRef worker : workers) {
      if (is_queued || report_.reading(worker).idle_in.empty())
        graph_.add({id, graph_.actor_of(worker), by_convention, binds});
    }
    return id;
  }

  void link_future(size_t index) {
    const Future& future = process_.futures[index];
    const auto completer = future.task   ? actor_at(future.task)
                           : future.pool ? pool_actor(future.pool, future.state == FutureState::queued)
                                         : builder_.thread_actor(index_, future.tid);
    const ActorId id = actors_[future.address] = graph_.add({ActorKind::future, index_, index});
    if (completer) graph_.add({id, *completer, by_convention});
  }

  void link_waiter(ThreadRef ref) {
    const Wait* wait = report_.wait(ref);
    if (wait == nullptr || (wait->futures.empty() && !wait->pool)) return;
    const ActorId id = graph_.actor_of(ref);
    bool binds = endless_wait(report_, ref) != nullptr && builder_.is_consistent(ref, id);
    binds &= wait->needs_all_futures ||
             std::ranges::all_of(wait->futures, [&](Address future) { return actors_.contains(future); });
    graph_[id].needs_all = wait->needs_all_futures || wait->futures.empty();
    for (const Address future : wait->futures) {
      if (const auto other = actor_at(future)) graph_.add({id, *other, Certainty::proven, binds});
    }
    if (const auto pool = pool_actor(wait->pool, false)) graph_.add({id, *pool, by_convention, binds});
  }

  // A timeout cancels what its task awaits, and so on down, except through wait() and shield().
  void find_cancelled_by_timer() {
    cancelled_by_timer_.resize(tasks_.size());
    std::vector<size_t> pending;
    for (size_t i = 0; i < tasks_.size(); ++i) {
      if (tasks_[i].timed == true) pending.push_back(i);
    }
    while (!pending.empty()) {
      const size_t i = pending.back();
      pending.pop_back();
      if (cancelled_by_timer_[i]) continue;
      cancelled_by_timer_[i] = true;
      if (tasks_[i].through == "wait" || tasks_[i].through == "shield") continue;
      for (const AwaitedTask& other : tasks_[i].awaits) {
        if (const auto id = actor_at(other.address); id && graph_[*id].kind == ActorKind::task)
          pending.push_back(*id - first_task_);
      }
    }
  }

  ActorId lock_actor(size_t waiter) {
    const Address lock = tasks_[waiter].lock->address;
    const auto [known, is_new] = locks_.try_emplace(lock);
    if (!is_new) return known->second;
    known->second = graph_.add({ActorKind::lock, index_, waiter});
    // A permit may be with a callback or a generator, where it does not show.
    const bool binds =
        !in_doubt_.contains(lock) && tasks_[waiter].lock->permits == std::ssize(holders_[lock]);
    for (const ActorId holder : holders_[lock]) graph_.add({known->second, holder, by_convention, binds});
    return known->second;
  }

  void link_task(size_t index) {
    const Task& task = tasks_[index];
    const ActorId id = first_task_ + index;
    const auto loop = builder_.thread_actor(index_, task.tid);
    // Only its loop's thread changes a task.
    const bool is_consistent =
        loop ? builder_.is_consistent(graph_[*loop].thread(), id) : !process_.unstopped;
    if (task.state == TaskState::waiting) link_awaited(index, is_consistent && task.timed != true);
    if (loop) graph_.add({id, *loop});
  }

  void link_awaited(size_t index, bool binds) {
    const Task& task = tasks_[index];
    ActorId id = first_task_ + index;
    if (!task.timed) graph_[id].assumptions.push_back({AssumptionKind::no_timeout});
    std::vector<WaitEdge> edges;
    for (const AwaitedTask& other : task.awaits) {
      if (const auto awaited = actor_at(other.address))
        edges.push_back({id, *awaited, Certainty::proven, binds});
    }
    const bool binds_others = binds && !cancelled_by_timer_[index];
    for (const Address future : task.futures) {
      if (const auto awaited = actor_at(future))
        edges.push_back({id, *awaited, Certainty::proven, binds_others});
    }
    const bool has_unknown =
        edges.size() < task.awaits.size() + task.futures.size() || awaits_unknown_future(task);
    if (task.lock) edges.push_back({id, lock_actor(index), Certainty::proven, binds_others});
    if (!task.needs_all && !edges.empty()) {
      const ActorId first = graph_.add({ActorKind::first_of, index_, index});
      graph_.add({std::exchange(id, first), first, Certainty::proven, !has_unknown});
    }
    for (const WaitEdge& edge : edges) graph_.add({id, edge.to, edge.certainty, edge.binds});
  }

  GraphBuilder& builder_;
  const Report& report_;
  WaitGraph& graph_;
  size_t index_;
  const Process& process_;
  std::span<const Task> tasks_;
  ActorId first_task_ = 0;
  std::unordered_map<Address, ActorId> actors_;  // Tasks and futures.
  std::unordered_map<Address, ActorId> locks_;
  std::unordered_map<Address, size_t> pool_places_;
  std::map<std::pair<Address, bool>, ActorId> pools_;
  std::unordered_map<Address, std::vector<ActorId>> holders_;
  std::unordered_set<Address> in_doubt_;  // Locks that someone who is not known to hold them may release.
  std::vector<bool> cancelled_by_timer_;
};

}  // namespace

void link_tasks_and_futures(GraphBuilder& builder) {
  for (size_t index = 0; index < builder.report.readings.size(); ++index) {
    const Process& process = builder.report.snapshot.processes[index];
    if (process.tasks || !process.futures.empty() || !process.pools.empty()) TaskEdges(builder, index).link();
  }
}

}  // namespace unknot
