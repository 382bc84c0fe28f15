#include "core/diagnose/job/job_findings.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/diagnose/job/collective_cycle.h"
#include "core/diagnose/job/mismatch.h"
#include "core/diagnose/job/missing_ranks.h"
#include "core/diagnose/job/standstill.h"
#include "core/diagnose/job/straggler.h"
#include "core/diagnose/job/unnumbered_ranks.h"
#include "core/diagnose/job/work_findings.h"
#include "core/job/counters.h"
#include "core/wording/job_words.h"

namespace unknot {
namespace {

// It exits during the samples, or destroys a group.
bool is_ending(const Process& process) {
  return !process.samples.empty() && (process.samples.back().threads.empty() ||
                                      process.samples.back().collectives < sum_of_counters(process));
}

Finding progress_finding(const Report& report, const Standstill& standstill) {
  Finding finding{
      .kind = FindingKind::busy,
      .certainty = Certainty::proven,
      .summary = "the job makes progress",
      .evidence = {fmt::format("Its collective counters advanced during {} samples over {:.1f} s.",
                               standstill.samples, standstill.seconds)},
      .remedy =
          "The places below are those of one moment. In a job that makes progress, ranks wait most of the "
          "time."};
  if (const auto lead = report.job->ranks.front().lead) finding.threads = {*lead};
  // A collective that fails moves the counters too.
  std::vector<int> ended = report.job->absent.gone;
  for (const RankReading& rank : report.job->ranks) {
    if (is_ending(report.snapshot.processes[rank.process])) ended.push_back(rank.rank);
  }
  if (ended.empty()) return finding;
  std::ranges::sort(ended);
  finding.certainty = Certainty::likely;
  finding.summary = fmt::format("the job is ending: {} left", ranks_with_verb(ended, "has", "have"));
  finding.remedy = "If that is too early, look in the launcher's log for the first error.";
  return finding;
}

Finding waiting_finding(const Report& report, const Standstill& standstill) {
  const auto classes = by_class(*report.job, standstill.waiting);
  const CollectiveWait& wait = *classes[0][0]->collective;
  const std::string unseen = unseen_ranks_words(report);
  const bool lacks_a_rank =
      !unseen.empty() || std::ranges::any_of(report.job->ranks, [&](const RankReading& rank) {
        const Process& process = report.snapshot.processes[rank.process];
        return process.threads.empty() && process.origin == Origin::live;
      });
  const bool moves = moves_data(report, standstill.waiting);
  Finding finding{
      .kind = moves ? FindingKind::busy : FindingKind::blocked,
      .summary = fmt::format("{} in {}", ranks_with_verb(numbers_of(standstill.waiting), "waits", "wait"),
                             classes.size() == 1 ? collective_words(wait) : "collectives"),
      .threads = {*classes[0][0]->lead},
      .edges = edges_of(report, standstill.waiting),
      .is_inconclusive = !moves};
  if (!unseen.empty()) finding.summary += "; " + unseen;
  add_classes(report, classes, finding);
  finding.evidence.push_back(standstill.basis());
  finding.remedy =
      moves                     ? "The backend's threads are moving data, so the collective is only slow."
      : lacks_a_rank            ? "The rank that holds these up is probably among those not seen."
      : standstill.samples == 1 ? "`unknot job PID` on the live job takes several samples."
      : wait.is_rendezvous
          ? "Check that all ranks have the same MASTER_ADDR, MASTER_PORT and WORLD_SIZE, and can reach it."
          : "No rank is late. Check that they agree on the tensors' sizes and on `src` or `dst`, and then "
            "look at the network or the device.";
  return finding;
}

// From where the ranks' threads wait. That is all there is to know if the host carries out its collectives.
std::vector<Finding> find_faults_of_threads(const Report& report, const Standstill& standstill) {
  std::vector<Finding> findings;
  std::optional<Finding> finding = find_collective_cycle(report, standstill);
  if (finding) return {*std::move(finding)};
  // A waiter that got away shows movement that no counter has.
  if (!standstill.advances() && !standstill.restless.empty() && standstill.stopped.empty()) return {};
  finding = find_straggler(report, standstill);
  if (!standstill.advances()) {
    if (!finding) finding = find_mismatch(report, standstill);
    if (!finding) finding = find_recorded_mismatch(report, standstill);
  }
  if (finding) findings.push_back(*std::move(finding));
  if (auto missing = standstill.advances() ? std::nullopt : find_missing_ranks(report, standstill))
    findings.push_back(*std::move(missing));
  return findings;
}

}  // namespace

std::vector<Finding> find_job_faults(const Report& report) {
  if (!report.job) return find_unnumbered_straggler(report);
  if (report.graph.size() == 0 && report.job->waits_in_works())
    return find_job_faults(with_wait_graph(report));
  const Standstill standstill(report);
  // The works say what is stuck. The threads only show how far the host has run ahead.
  std::vector<Finding> findings = find_work_faults(report, standstill);
  if (findings.empty() && report.job->is_whole_job) findings = find_faults_of_threads(report, standstill);
  if (!findings.empty()) return findings;
  const bool has_fault = std::ranges::any_of(report.findings, &Finding::is_fault);
  if (report.job->is_whole_job && standstill.advances())
    return has_fault ? findings : std::vector{progress_finding(report, standstill)};
  if (auto works = describe_works(report, standstill)) return {*std::move(works)};
  if (report.job->is_whole_job && !has_fault && !standstill.waiting.empty() && standstill.restless.empty())
    findings.push_back(waiting_finding(report, standstill));
  return findings;
}

bool job_advances(const Report& report) {
  return report.job && Standstill(report).advances() &&
         std::ranges::none_of(report.findings, &Finding::is_fault);
}

bool job_stands_still(const Report& report) {
  if (!report.job) return false;
  if (report.job->waits_in_works()) return report.job->is_whole_job || report.job->world_size == 1;
  if (!report.job->is_whole_job) return false;
  const Standstill standstill(report);
  if (standstill.advances())
    return find_collective_cycle(report, standstill) || find_straggler(report, standstill);
  return standstill.restless.empty() && !standstill.waiting.empty();
}

}  // namespace unknot
