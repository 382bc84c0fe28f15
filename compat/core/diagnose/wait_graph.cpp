#include "core/diagnose/wait_graph.h"

#include "core/diagnose/deadlocks.h"

namespace unknot {

std::vector<StuckThreads> find_stuck_threads(const Report& report) {
  std::vector<StuckThreads> all;
  for (const Finding& finding : find_deadlocks(report)) {
    if (finding.about_tasks) continue;
    StuckThreads stuck{finding.threads, finding.queued, finding.kind == FindingKind::abandoned_lock};
    for (const auto& [kind, threads] : finding.assumptions) {
      if (kind == AssumptionKind::threads_cannot_act) stuck.passed_over = threads.size();
      stuck.blocks_with_gil |= kind == AssumptionKind::releasers_need_gil;
      stuck.gil_holder_guessed |=
          kind == AssumptionKind::gil_holder_by_elimination || kind == AssumptionKind::waits_from_frames;
    }
    if (!stuck.abandoned) {
      all.push_back(std::move(stuck));
      continue;
    }
    for (const ThreadRef waiter : finding.threads)
      all.push_back({{waiter}, std::exchange(stuck.queued, {}), true});
  }
  return all;
}

}  // namespace unknot
