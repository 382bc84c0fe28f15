#include "core/diagnose/data_loader.h"

#include <fmt/core.h>

#include "core/diagnose/causes.h"
#include "core/diagnose/clues.h"
#include "core/diagnose/progress.h"
#include "core/reading/job_reading.h"

namespace unknot {

std::vector<Finding> find_waits_for_data(const Report& report) {
  if (!report.findings.empty() || (report.job && report.job->is_whole_job)) return {};
  const std::vector<Process>& processes = report.snapshot.processes;
  for (size_t index = 0; index < processes.size(); ++index) {
    const auto main = main_thread(report, index);
    const auto wait = main ? data_wait_frame(report, *main) : std::nullopt;
    const auto progress = wait ? progress_of(report, *main) : std::nullopt;
    if (!progress || progress->computes || progress->ends || progress->steady_frame > *wait) continue;
    std::vector<size_t> workers;
    for (size_t other = 0; other < processes.size(); ++other) {
      if (processes[other].parent == processes[index].pid && processes[other].host == processes[index].host)
        workers.push_back(other);
    }
    Finding finding{.summary = thread_in_words(report, *main) +
                               " waits for a batch from its DataLoader, in " +
                               Clues(report, *main).place(*wait),
                    .threads = {*main}};
    Clues(report, *main).add_python_line(finding.evidence);
    if (add_workers(report, workers, finding)) finding.kind = FindingKind::busy;
    finding.remedy = workers.empty() ? fmt::format("`unknot job {}` shows what its workers do.",
                                                   processes[index].pid.value_or(0))
                                     : "If loading should be done by now, look at what that worker does.";
    return {finding};
  }
  return {};
}

}  // namespace unknot
