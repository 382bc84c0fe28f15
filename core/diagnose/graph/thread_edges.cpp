// Edges for the waits whose releasers are known: locks, joins, children, pipes and sockets.
#include <algorithm>

#include "core/diagnose/graph/builders.h"
#include "core/diagnose/thread_prospects.h"

namespace unknot {
namespace {

class ThreadEdges {
 public:
  explicit ThreadEdges(GraphBuilder& builder)
      : builder_(builder), report_(builder.report), graph_(builder.graph) {}

  void link(ThreadRef ref) {
    const Wait* wait = report_.wait(ref);
    // The releasers of a future only sum up what has actors of its own.
    if (wait == nullptr || wait->releasers.empty() || !wait->futures.empty() ||
        (wait->pool && !is_lock(wait->kind)) || reads_from_itself(report_, ref))
      return;
    const ActorId id = graph_.actor_of(ref);
    const auto is_gone = [](const Releaser& releaser) { return releaser.presence != Presence::present; };
    const auto gone = std::ranges::find_if(wait->releasers, is_gone);
    const bool is_consistent = builder_.is_consistent(ref, id);
    bool binds = endless_wait(report_, ref) != nullptr;
    if (gone != wait->releasers.end() && (wait->needs_all || std::ranges::all_of(wait->releasers, is_gone))) {
      const ActorId owner = lost_owner(ref, *wait, *gone);
      return graph_.add({id, owner, gone->certainty, binds && is_at_rest(ref.process)});
    }
    for (const Releaser& releaser : wait->releasers) {
      if (is_gone(releaser)) continue;
      const auto other = actor_of(releaser, ref);
      // A waiter for the GIL wakes all the time, but gets nowhere while the holder sleeps.
      const bool holder_sleeps = wait->kind == WaitKind::gil && other &&
                                 graph_[*other].kind == ActorKind::thread &&
                                 !report_.thread(graph_[*other].thread()).torn;
      if (other) graph_.add({id, *other, releaser.certainty});
      binds &= (is_consistent || holder_sleeps) && (other || wait->needs_all);
    }
    graph_[id].needs_all = wait->needs_all;
    for (WaitEdge& edge : graph_[id].waits_for) edge.binds = binds;
  }

 private:
  // While any thread runs, an owner that we have not seen may have come and gone.
  bool is_at_rest(size_t index) {
    const Process& process = report_.snapshot.processes[index];
    const auto [known, is_new] = at_rest_.try_emplace(index);
    if (is_new)
      known->second =
          !process.unstopped || (process.all_threads && std::ranges::none_of(process.threads, &Thread::torn));
    return known->second;
  }

  // The workers that one process has forked share its copy of a lock, and so its owner.
  ActorId lost_owner(ThreadRef waiter, const Wait& wait, const Releaser& owner) {
    const Process& process = report_.process(waiter);
    const bool is_inherited = owner.presence == Presence::left_by_fork && process.parent && wait.address;
    const LockKey key{is_inherited ? process.host.view() : "",
                      is_inherited ? process.parent : std::nullopt,
                      is_inherited ? 0 : waiter.process,
                      wait.kind,
                      wait.address,
                      wait.name.view()};
    const auto [known, is_new] = lost_owners_.try_emplace(key);
    if (is_new) known->second = graph_.add({ActorKind::gone, waiter.process, waiter.thread});
    return known->second;
  }

  std::optional<ActorId> actor_of(const Releaser& releaser, ThreadRef waiter) {
    const auto process =
        releaser.pid ? builder_.process_beside(waiter.process, *releaser.pid) : waiter.process;
    if (!process) return std::nullopt;
    if (releaser.tid) return builder_.thread_actor(*process, releaser.tid);
    const auto [known, is_new] = processes_.try_emplace(*process);
    if (!is_new) return known->second;
    known->second = graph_.add({ActorKind::process, *process});
    builder_.link_to_threads(known->second, [&](ThreadRef ref) {
      const PoolRule* pool = report_.reading(ref).stack->member_of;
      return is_passive(report_, ref) || (pool != nullptr && pool->backend);
    });
    return known->second;
  }

  using LockKey = std::tuple<std::string_view, std::optional<ProcessId>, size_t, WaitKind,
                             std::optional<Address>, std::string_view>;

  GraphBuilder& builder_;
  const Report& report_;
  WaitGraph& graph_;
  std::unordered_map<size_t, ActorId> processes_;
  std::unordered_map<size_t, bool> at_rest_;
  std::map<LockKey, ActorId> lost_owners_;
};

}  // namespace

void link_threads(GraphBuilder& builder) {
  ThreadEdges edges(builder);
  for (ThreadRef ref; ref.process < builder.report.readings.size(); ++ref.process) {
    for (ref.thread = 0; ref.thread < builder.report.readings[ref.process].size(); ++ref.thread)
      edges.link(ref);
  }
}

}  // namespace unknot
