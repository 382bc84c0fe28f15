// An actor for each rank's queue of works, and one for each work that a rank waits in.
#include "core/diagnose/graph/builders.h"
#include "core/reading/job_reading.h"

namespace unknot {

void link_works(GraphBuilder& builder) {
  const Report& report = builder.report;
  if (!report.job || !report.job->waits_in_works()) return;
  const JobReading& job = *report.job;
  WaitGraph& graph = builder.graph;
  const ActorId first_rank = graph.size();
  for (size_t index = 0; index < job.ranks.size(); ++index)
    graph.add({ActorKind::rank, job.ranks[index].process, index, true});
  for (size_t index = 0; index < job.open_works.size(); ++index) {
    const OpenWork& open = job.open_works[index];
    const ActorId id = graph.add({ActorKind::work, job.ranks[open.rank].process, index, true});
    for (const auto& [member, work] : open.unfinished) {
      const RankReading& rank = job.ranks[member];
      // A rank's later works may be on other streams, so they need not wait for its oldest.
      if (std::ranges::count(rank.open_works, index) > 0)
        graph.add({first_rank + member, id, Certainty::proven, rank.is_at(work)});
      if (work != nullptr && !rank.is_at(work) && work->state == WorkState::scheduled)
        graph.add({id, first_rank + member, Certainty::likely});
      // So may what its thread waits for.
      if (rank.waits_in_work && rank.is_at(work) && rank.collective && !waits_on_host(report, rank))
        graph[graph.actor_of(*rank.lead)].waits_for = {
            {graph.actor_of(*rank.lead), id, Certainty::likely, !rank.stopped}};
    }
    const bool is_guess = open.work->point_to_point && !open.knows_members;
    for (const size_t member : open.absent)
      graph.add({id, first_rank + member, is_guess ? Certainty::likely : Certainty::proven,
                 !open.is_outdated && !is_guess});
  }
  // With nothing queued, a rank's next work has to come from its thread.
  for (size_t index = 0; index < job.ranks.size(); ++index) {
    const RankReading& rank = job.ranks[index];
    if (rank.lead && !rank.waits_in_work)
      graph.add({first_rank + index, graph.actor_of(*rank.lead), Certainty::likely});
  }
}

}  // namespace unknot
