#include "core/diagnose/job/late_ranks.h"

#include <algorithm>
#include <unordered_set>

#include "core/diagnose/job/standstill.h"
#include "core/diagnose/progress.h"

namespace unknot {
namespace {

class LateRanks {
 public:
  LateRanks(const Report& report, const Roots& stalled)
      : report_(report), job_(*report.job), graph_(report.graph), stale_(stalled.ranks) {
    // What these seem to wait for may have ended long ago.
    for (const OpenWork& open : job_.open_works) {
      for (const OpenWork::Issued& each : open.unfinished) {
        if (open.is_outdated) stale_.insert(each.rank);
      }
    }
  }

  Roots find() {
    std::set<size_t> late = follow_waits();
    // One that waits for its GPU may be in a collective that nothing counts.
    const auto awaits_gpu = [&](size_t rank) { return job_.ranks[rank].collective.has_value(); };
    if (!std::ranges::all_of(late, awaits_gpu)) std::erase_if(late, awaits_gpu);
    // A receive is often posted long before it is needed, so it is the weakest sign.
    const auto holds_up_more = [&](const OpenWork* open) {
      return open->work->name != "recv" && lacks_any(*open, late);
    };
    const bool only_receives = !late.empty() && std::ranges::none_of(awaited_, holds_up_more);
    if (late.empty() || only_receives) {
      if (auto posted = late_with_posted_works(); !posted.empty()) return with_works(std::move(posted));
    }
    return may_all_be_working(late, only_receives) ? Roots() : with_works(std::move(late));
  }

 private:
  static bool lacks_any(const OpenWork& open, const std::set<size_t>& ranks) {
    return std::ranges::any_of(open.absent, [&](size_t rank) { return ranks.contains(rank); });
  }

  // A wait for another thread of the process does not count: that one may be at work.
  bool rests(const RankReading& rank) const {
    const Wait* wait = rank.lead && !rank.collective ? report_.wait(*rank.lead) : nullptr;
    return wait != nullptr && (rank.awaits_data || is_kernel_wait(wait->kind)) && !is_active(report_, rank) &&
           !keeps_waking(report_, rank);
  }

  bool is_held(const RankReading& rank) const {
    return rank.waits_in_work && (!rank.lead || (rank.collective && stays_in_collective(report_, rank)));
  }

  // Its thread may wait for other ranks in something that leaves no work, such as gloo's recv.
  bool is_idle(const RankReading& rank) const {
    return rank.oldest_work == nullptr && (!rank.collective || rank.collective->is_indirect) &&
           (!rank.advances || rests(rank)) &&
           std::ranges::none_of(rank.groups, [](const ProcessGroup* group) {
             return !group->works && group->enqueued > group->completed;
           });
  }

  // The chains also lead through threads that wait in the host's own collectives.
  const RankReading* rank_of(ActorId id) const {
    if (graph_[id].kind == ActorKind::rank) return &job_.ranks[graph_[id].index];
    return graph_[id].kind == ActorKind::thread ? rank_led_by(report_, graph_[id].thread()) : nullptr;
  }

  size_t index_of(const RankReading* rank) const { return static_cast<size_t>(rank - job_.ranks.data()); }

  // Gives the idle ranks at the ends, and notes the works on the way.
  std::set<size_t> follow_waits() {
    const auto goes_on = [&](ActorId id) {
      const RankReading* rank = rank_of(id);
      return joins_ranks(graph_[id]) ||
             (rank != nullptr && !stale_.contains(index_of(rank)) && !is_idle(*rank));
    };
    std::vector<ActorId> waiters;
    for (ActorId id = 0; id < graph_.size(); ++id) {
      if (graph_[id].kind == ActorKind::rank && rank_of(id)->waits_in_work && goes_on(id))
        waiters.push_back(id);
    }
    std::set<size_t> idle;
    for (const ActorId id : graph_.awaited_by(waiters, goes_on)) {
      if (graph_[id].kind == ActorKind::work) awaited_.push_back(&job_.open_works[graph_[id].index]);
      if (const RankReading* rank = rank_of(id); rank != nullptr && is_idle(*rank))
        idle.insert(index_of(rank));
    }
    std::ranges::stable_sort(awaited_, std::greater(), [&](const OpenWork* open) {
      return std::pair(holds_up_a_rank(job_, *open), open->unfinished.size());
    });
    return idle;
  }

  // It has begun works that its peers have yet to come to, and its thread has gone on to something else. One
  // that polls for a collective waits for it. Without a stop, a wait for the GPU does not show.
  bool has_only_posted(const RankReading& rank) const {
    if (!rank.lead || !rank.waits_in_work || rank.collective || report_.process(*rank.lead).unstopped)
      return false;
    const bool is_at_rest = rests(rank);
    return std::ranges::all_of(rank.open_works, [&](size_t index) {
      const OpenWork& open = job_.open_works[index];
      return !open.absent.empty() && (open.work->point_to_point || is_at_rest);
    });
  }

  std::set<size_t> late_with_posted_works() const {
    std::set<size_t> late;
    for (const OpenWork* open : awaited_) {
      const bool holds_a_thread = std::ranges::any_of(
          open->unfinished, [&](const OpenWork::Issued& each) { return is_held(job_.ranks[each.rank]); });
      std::ranges::copy_if(open->absent, std::inserter(late, late.end()), [&](size_t index) {
        // A stage that polls for its own input is no cause, unless the waits come back to it.
        return holds_a_thread && has_only_posted(job_.ranks[index]) &&
               (!open->work->point_to_point || is_in_knot(index));
      });
    }
    return late;
  }

  bool is_in_knot(size_t rank) const {
    return std::ranges::any_of(graph_.knots(), [&](const Knot& knot) {
      return std::ranges::any_of(knot.members, [&](ActorId id) { return rank_of(id) == &job_.ranks[rank]; });
    });
  }

  // The program's own functions on the thread's stack, innermost first, from this frame on.
  std::vector<Text> functions_of(const RankReading& rank, size_t first) const {
    const auto frames = report_.thread(*rank.lead).stack.frames();
    std::vector<Text> functions;
    for (size_t i = first; i < frames.size(); ++i) {
      if (is_python(frames[i]) && report_.reading(*rank.lead).stack->roles[i].user)
        functions.push_back(frames[i].function);
    }
    return functions;
  }

  // The innermost of them that the thread never leaves.
  Text loop_of(const RankReading& rank) const {
    const auto steady =
        functions_of(rank, progress_of(report_, *rank.lead).value_or(Progress()).steady_frame);
    return steady.empty() ? Text() : steady.front();
  }

  // No thread is held up, and those that are awaited move on in the same code as the others.
  bool may_all_be_working(const std::set<size_t>& late, bool only_receives) const {
    std::unordered_set<Text> loops, functions;
    for (const RankReading& rank : job_.ranks) {
      if (is_held(rank)) return false;
      if (!rank.waits_in_work) continue;
      loops.insert(loop_of(rank));
      for (const Text function : functions_of(rank, 0)) functions.insert(function);
    }
    return std::ranges::all_of(late, [&](size_t index) {
      const RankReading& rank = job_.ranks[index];
      const bool wakes = keeps_waking(report_, rank);
      if (!rank.lead || !(wakes || is_active(report_, rank))) return false;
      // The samples may all fall on a step's one sleep.
      return only_receives || functions.contains(loop_of(rank)) ||
             (wakes &&
              std::ranges::any_of(functions_of(rank, 0), [&](Text each) { return loops.contains(each); }));
    });
  }

  // The works that lack each of them come first, and then the others that hold ranks up.
  Roots with_works(std::set<size_t> late) const {
    Roots roots{.ranks = late};
    std::vector<const OpenWork*> others;
    for (const OpenWork* open : awaited_) {
      const bool tells_more = lacks_any(*open, late);
      for (const size_t rank : open->absent) late.erase(rank);
      if (tells_more || holds_up_a_rank(job_, *open)) (tells_more ? roots.works : others).push_back(open);
    }
    std::ranges::copy(others, std::back_inserter(roots.works));
    return roots;
  }

  const Report& report_;
  const JobReading& job_;
  const WaitGraph& graph_;
  std::set<size_t> stale_;
  std::vector<const OpenWork*> awaited_;  // The most telling first.
};

}  // namespace

Roots awaited_late_ranks(const Report& report, const Roots& stalled) {
  return LateRanks(report, stalled).find();
}

}  // namespace unknot
