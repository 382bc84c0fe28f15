// Who waits for whom: the one model from which deadlocks, abandoned locks and stragglers are read.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "core/graph/assumption.h"
#include "core/graph/knots.h"

namespace unknot {

using ActorId = size_t;

// The comment says what an actor's `index` counts, among the facts of its process.
enum class ActorKind : uint8_t {
  thread,      // Threads.
  task,        // Tasks.
  future,      // Futures. One that has a pool stands for its task there.
  pool,        // Pools.
  lock,        // Tasks: one that awaits this asyncio lock.
  first_of,    // Tasks: the one that the first of several things will wake.
  collective,  // Threads: one that waits in it.
  process,     // Nothing. It can act if one of its threads can.
  gil_holder,  // Nothing. It is one of the threads that could hold the GIL.
  gone,        // Threads: one that waits for the lock that this owner has left behind.
  rank,        // The job's ranks. It stands for the queue of works, wherever the rank's threads are.
  work,        // The job's open works.
};

struct WaitEdge {
  ActorId from = 0;
  ActorId to = 0;
  Certainty certainty = Certainty::proven;
  // False if the wait may end without `to`, as by a timeout. Such an edge explains, but makes nobody stuck.
  bool binds = true;
};

struct Actor {
  ActorKind kind = ActorKind::thread;
  size_t process = 0;
  size_t index = 0;
  bool needs_all = false;  // Or any one of those that it waits for.
  std::vector<WaitEdge> waits_for;
  std::vector<Assumption> assumptions;  // On which its edges rest.

  ThreadRef thread() const { return {process, index}; }
};

inline bool joins_ranks(const Actor& actor) {
  return actor.kind == ActorKind::collective || actor.kind == ActorKind::work;
}

// An actor is free if it waits for nobody, or if enough of those it waits for are free. The rest are stuck:
// they form knots, in which each waits only for the others, or queue behind one. A lock's lost owner is a
// knot of one.
//
// Say that task A needs its loop's thread T and the future F, and that F is queued for any of the workers V
// and W. While W is free, so are F and A. If both workers wait for A, then A, F, V and W are a knot, although
// T is free.
class WaitGraph {
 public:
  WaitGraph() = default;
  // It starts with an actor for each thread, and no edges.
  explicit WaitGraph(const Snapshot& snapshot);

  ActorId add(Actor actor);
  void add(WaitEdge edge) { actors_[edge.from].waits_for.push_back(edge); }
  // After the last edge.
  void solve();

  size_t size() const { return actors_.size(); }
  ActorId actor_of(ThreadRef ref) const { return first_thread_[ref.process] + ref.thread; }
  Actor& operator[](ActorId id) { return actors_[id]; }
  const Actor& operator[](ActorId id) const { return actors_[id]; }

  const std::vector<Knot>& knots() const { return knots_; }
  bool is_stuck(ActorId id) const { return stuck_[id]; }

  // The fewest members that keep `start` stuck: of an actor that needs all, one cause is enough.
  std::vector<ActorId> smallest_knot(const Knot& knot, ActorId start) const;

  // All that `starts` wait for, however indirectly, the nearest first. It goes on only through those that it
  // is told to follow, so the others that it gives are the ends of the chains.
  std::vector<ActorId> awaited_by(std::span<const ActorId> starts,
                                  const std::function<bool(ActorId)>& follow) const;

  // Empty if there is none.
  std::vector<WaitEdge> shortest_way(ActorId from, ActorId to) const;

  // Those that lead from one of these actors to another.
  std::vector<WaitEdge> edges_among(std::span<const ActorId> actors) const;

 private:
  std::vector<Actor> actors_;
  std::vector<ActorId> first_thread_;  // By process.
  std::vector<Knot> knots_;
  std::vector<bool> stuck_;
};

}  // namespace unknot
