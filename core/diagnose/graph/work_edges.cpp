// An actor for each rank's queue of works, and one for each work that a rank waits in.
#include "core/diagnose/graph/builders.h"
#include "core/reading/job_reading.h"

namespace unknot {

void link_works(GraphBuilder& builder) {
  if (!builder.report.job || builder.report.job->open_works.empty()) return;
  const JobReading& job = *builder.report.job;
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
    }
    for (const size_t member : open.absent)
      graph.add({id, first_rank + member, Certainty::proven, !open.is_outdated});
  }
}

}  // namespace unknot
