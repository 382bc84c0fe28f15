#include "core/diagnose/job/work_roots.h"

#include <algorithm>
#include <map>

#include "core/diagnose/job/collective_cycle.h"
#include "core/torch/work_kinds.h"

namespace unknot {
namespace {

using Issued = OpenWork::Issued;

// NCCL's barrier is an all_reduce of one element, and a log calls it that.
bool is_same_call(const Work& one, const Work& other) {
  const auto may_be_barrier = [](const Work& work) {
    return work.name == "barrier" || (work.name == "all_reduce" && work.input_elements.value_or(1) == 1);
  };
  if (one.name != other.name) return may_be_barrier(one) && may_be_barrier(other);
  return !needs_equal_inputs(one.name) ||
         ((!one.input_elements || !other.input_elements || one.input_elements == other.input_elements) &&
          (one.element_type.empty() || other.element_type.empty() || one.element_type == other.element_type));
}

std::vector<size_t> ranks_among(const OpenWork& open, auto wanted) {
  std::vector<size_t> ranks;
  for (const Issued& each : open.unfinished) {
    if (wanted(each)) ranks.push_back(each.rank);
  }
  return ranks;
}

void add_roots(const std::vector<size_t>& ranks, const OpenWork& open, Roots& roots) {
  const size_t known = roots.ranks.size();
  roots.ranks.insert(ranks.begin(), ranks.end());
  if (roots.ranks.size() > known) roots.works.push_back(&open);
}

// A device that fails in the middle of a collective keeps some peers from finishing too. So the majority must
// have finished, and a rank that is stuck even earlier explains those that are stuck only here.
std::vector<size_t> left_behind(const JobReading& job, const OpenWork& open) {
  if (open.is_outdated || open.finished.size() < open.unfinished.size() + open.unknown.size()) return {};
  const auto earlier =
      ranks_among(open, [&](const Issued& each) { return !job.ranks[each.rank].is_at(each.work); });
  const bool took_part = needs_every_member(open.work->name);
  if (!earlier.empty()) return took_part ? earlier : std::vector<size_t>();
  if (!took_part && !(open.absent.empty() && open.is_fully_known())) return {};
  return ranks_among(open, [](const Issued&) { return true; });
}

std::vector<size_t> not_started(const JobReading& job, const OpenWork& open) {
  const auto ranks_in_state = [&](WorkState state) {
    return ranks_among(open, [&](const Issued& each) {
      return job.ranks[each.rank].is_at(each.work) && each.work->state == state;
    });
  };
  const auto scheduled = ranks_in_state(WorkState::scheduled);
  return ranks_in_state(WorkState::started).size() >= scheduled.size() ? scheduled : std::vector<size_t>();
}

// Whether `absent` has issued a collective that a waiter issued only after the one that it waits in.
bool has_skipped(const JobReading& job, const OpenWork& open, size_t absent) {
  const auto waiter = std::ranges::find_if(
      open.unfinished, [&](const Issued& each) { return job.ranks[each.rank].is_at(each.work); });
  return waiter != open.unfinished.end() &&
         std::ranges::any_of(job.ranks[absent].open_works, [&](size_t index) {
           const OpenWork& later = job.open_works[index];
           return !later.work->point_to_point &&
                  std::ranges::count(later.unfinished, waiter->rank, &Issued::rank) > 0;
         });
}

bool has_only_transfers(const JobReading& job, const OpenWork& /*open*/, size_t absent) {
  return std::ranges::all_of(job.ranks[absent].open_works,
                             [&](size_t index) { return job.open_works[index].work->point_to_point; });
}

// The members of two collectives vote on which comes first. Those outvoted have swapped them.
std::vector<size_t> swappers(const OpenWork& one, const OpenWork& other) {
  std::map<size_t, int64_t> orders;
  for (const Issued& each : one.unfinished) {
    if (each.work != nullptr && each.work->order) orders[each.rank] = *each.work->order;
  }
  std::vector<size_t> earlier, later;
  for (const Issued& each : other.unfinished) {
    if (each.work != nullptr && each.work->order && orders.contains(each.rank))
      (each.work->order < orders[each.rank] ? earlier : later).push_back(each.rank);
  }
  if (earlier.size() == later.size()) return {};
  return earlier.size() < later.size() ? earlier : later;
}

// Every member has issued it, and none has it queued behind anything, or only behind a receive.
bool could_end(const JobReading& job, const OpenWork& open, bool past_receives) {
  return open.is_fully_known() && open.absent.empty() && holds_up_a_rank(job, open) &&
         std::ranges::all_of(open.unfinished, [&](const Issued& each) {
           const RankReading& rank = job.ranks[each.rank];
           // Making a communicator can take minutes in a healthy job.
           return each.work != nullptr && !(rank.lead && each.work->name.empty() && !each.work->order) &&
                  (rank.is_at(each.work) || each.work->state != WorkState::scheduled ||
                   (past_receives && !open.work->point_to_point && rank.oldest_work->name == "recv"));
         });
}

// Some members wait on their GPUs, and the others in one of gloo's collectives. The fewer are out of step.
std::vector<size_t> split_between_backends(const Report& report, const OpenWork& open) {
  std::vector<size_t> on_host;
  std::ranges::copy_if(open.absent, std::back_inserter(on_host),
                       [&](size_t rank) { return waits_on_host(report, report.job->ranks[rank]); });
  if (on_host.size() < open.unfinished.size()) return on_host;
  std::vector<size_t> ranks = ranks_among(open, [](const Issued&) { return true; });
  if (on_host.size() == ranks.size()) std::ranges::copy(on_host, std::back_inserter(ranks));
  return ranks;
}

struct Cycles {
  Ranks ranks;
  std::vector<const OpenWork*> works;
};

Cycles cycles_of(const Report& report) {
  Cycles cycles;
  for (const Knot& knot : report.graph.knots()) {
    for (const ActorId id : knot.members) {
      const Actor& actor = report.graph[id];
      if (actor.kind == ActorKind::rank) cycles.ranks.push_back(&report.job->ranks[actor.index]);
      if (actor.kind == ActorKind::work) cycles.works.push_back(&report.job->open_works[actor.index]);
    }
  }
  return cycles;
}

// A receive is often posted long before its send. Then it holds up nothing, and a cycle through it is none.
std::vector<const OpenWork*> only_behind_receives(const JobReading& job, std::vector<const OpenWork*> works) {
  std::erase_if(works, [&](const OpenWork* open) { return !could_end(job, *open, true); });
  return works;
}

Roots swapping_ranks(const JobReading& job, const Cycles& cycles) {
  Roots roots;
  for (const OpenWork* open : cycles.works) {
    std::set<size_t> blockers;
    for (const Issued& each : open->unfinished) {
      const RankReading& rank = job.ranks[each.rank];
      if (!rank.is_at(each.work)) blockers.insert(rank.open_works.begin(), rank.open_works.end());
    }
    for (const size_t index : blockers) {
      const OpenWork& blocker = job.open_works[index];
      if (&blocker == open || !holds_up_a_rank(job, blocker)) continue;
      const auto ranks = swappers(*open, blocker);
      const bool waits_here =
          !ranks.empty() && std::ranges::any_of(open->unfinished, [&](const Issued& each) {
            return each.rank == ranks.front() && job.ranks[each.rank].is_at(each.work);
          });
      add_roots(ranks, waits_here ? blocker : *open, roots);
    }
  }
  return roots;
}

}  // namespace

Sides sides_of(const OpenWork& open) {
  constexpr size_t most_sides = 100;
  Sides sides;
  for (const Issued& each : open.unfinished) {
    if (each.work == nullptr || each.work->point_to_point || each.work->number == 0 ||
        each.work->name.empty() || each.work->name == "coalesced")
      continue;
    const auto side = std::ranges::find_if(
        sides, [&](const auto& known) { return is_same_call(*known.front().work, *each.work); });
    if (side != sides.end())
      side->push_back(each);
    else if (sides.size() < most_sides)
      sides.push_back({each});
  }
  std::ranges::stable_sort(sides, std::greater(), &Sides::value_type::size);
  return sides;
}

bool holds_up_a_rank(const JobReading& job, const OpenWork& open) {
  return std::ranges::any_of(open.unfinished,
                             [&](const Issued& each) { return job.ranks[each.rank].is_at(each.work); });
}

Roots differing_ranks(const JobReading& job) {
  Roots roots;
  for (const bool of_ties : {false, true}) {
    for (const OpenWork& open : job.open_works) {
      const Sides sides = sides_of(open);
      if (sides.size() < 2 || (sides[0].size() == sides[1].size()) != of_ties) continue;
      std::vector<size_t> odd;
      for (const auto& side : std::span(sides).subspan(of_ties ? 0 : 1))
        std::ranges::transform(side, std::back_inserter(odd), &Issued::rank);
      // A rank that is outvoted in another group settles a tie.
      if (!of_ties || std::ranges::none_of(odd, [&](size_t rank) { return roots.ranks.contains(rank); }))
        add_roots(odd, open, roots);
    }
  }
  return roots;
}

Roots stopped_ranks(const JobReading& job) {
  Roots roots;
  for (const OpenWork& open : job.open_works) {
    std::vector<size_t> stopped =
        ranks_among(open, [&](const Issued& each) { return job.ranks[each.rank].stopped; });
    if (stopped.size() == open.unfinished.size()) continue;
    for (const auto* others : {&open.absent, &open.finished})
      std::ranges::copy_if(*others, std::back_inserter(stopped),
                           [&](size_t rank) { return job.ranks[rank].stopped; });
    add_roots(stopped, open, roots);
  }
  return roots;
}

Roots stalled_ranks(const JobReading& job) {
  Roots roots;
  for (const OpenWork& open : job.open_works) {
    if (job.ranks[open.rank].waits_in_work)
      add_roots(open.finished.empty() ? not_started(job, open) : left_behind(job, open), open, roots);
  }
  return roots;
}

Roots ranks_out_of_order(const Report& report) {
  const JobReading& job = *report.job;
  const Cycles cycles = cycles_of(report);
  Roots roots = swapping_ranks(job, cycles);
  for (const OpenWork* open : roots.ranks.empty() ? cycles.works : std::vector<const OpenWork*>()) {
    if (report.job->ranks[open->rank].waits_in_work)
      add_roots(split_between_backends(report, *open), *open, roots);
  }
  for (const auto is_at_fault : {has_skipped, has_only_transfers}) {
    if (!roots.ranks.empty()) break;
    for (const OpenWork* open : cycles.works) {
      std::vector<size_t> ranks;
      std::ranges::copy_if(open->absent, std::back_inserter(ranks), [&](size_t rank) {
        return !open->work->point_to_point && is_at_fault(job, *open, rank);
      });
      add_roots(ranks, *open, roots);
    }
  }
  if (!roots.ranks.empty() || cycles.ranks.empty() || !only_behind_receives(job, cycles.works).empty())
    return roots;
  Ranks waiting;
  for (const RankReading& rank : job.ranks) {
    if (rank.oldest_work != nullptr) waiting.push_back(&rank);
  }
  for (const RankReading* rank : out_of_step(waiting, cycles.ranks))
    roots.ranks.insert(static_cast<size_t>(rank - job.ranks.data()));
  roots.works = cycles.works;
  std::ranges::stable_partition(roots.works, [&](const OpenWork* open) {
    return std::ranges::count(open->absent, *roots.ranks.begin()) > 0;
  });
  return roots;
}

Roots endless_works(const Report& report) {
  Roots roots;
  for (const OpenWork& open : report.job->open_works) {
    if (could_end(*report.job, open, false)) roots.works.push_back(&open);
  }
  if (roots.works.empty()) roots.works = only_behind_receives(*report.job, cycles_of(report).works);
  return roots;
}

}  // namespace unknot
