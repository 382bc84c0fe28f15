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
      : !unseen.empty()         ? "The rank that holds these up is probably among those not seen."
      : standstill.samples == 1 ? "`unknot job PID` on the live job takes several samples."
      : wait.is_rendezvous
          ? "Check that all ranks have the same MASTER_ADDR, MASTER_PORT and WORLD_SIZE, and can reach it."
          : "No rank is late. Check that they agree on the tensors' sizes and on `src` or `dst`, and then "
            "look at the network or the device.";
  return finding;
}

}  // namespace

std::vector<Finding> find_job_faults(const Report& report) {
  if (!report.job) return find_unnumbered_straggler(report);
  // The works say what is stuck. The threads only show how far the host has run ahead.
  if (auto findings = find_work_faults(report); !findings.empty() || !report.job->open_works.empty())
    return findings;
  if (!report.job->is_whole_job) return {};
  const Standstill standstill(report);
  const bool has_fault = std::ranges::any_of(report.findings, &Finding::is_fault);
  if (auto cycle = find_collective_cycle(report, standstill)) return {*std::move(cycle)};
  if (standstill.advances()) {
    if (auto late = find_straggler(report, standstill)) return {*std::move(late)};
    return has_fault ? std::vector<Finding>() : std::vector{progress_finding(report, standstill)};
  }
  std::vector<Finding> findings;
  // A waiter that got away shows movement that no counter has.
  if (standstill.restless.empty() || !standstill.stopped.empty()) {
    auto finding = find_straggler(report, standstill);
    if (!finding) finding = find_mismatch(report, standstill);
    if (finding) findings.push_back(*std::move(finding));
    if (auto missing = find_missing_ranks(report, standstill)) findings.push_back(*std::move(missing));
  }
  if (findings.empty() && !has_fault && !standstill.waiting.empty() && standstill.restless.empty())
    findings.push_back(waiting_finding(report, standstill));
  return findings;
}

bool job_advances(const Report& report) {
  return report.job && Standstill(report).advances() &&
         std::ranges::none_of(report.findings, &Finding::is_fault);
}

bool job_stands_still(const Report& report) {
  if (!report.job || !report.job->is_whole_job) return false;
  const Standstill standstill(report);
  if (standstill.advances())
    return find_collective_cycle(report, standstill) || find_straggler(report, standstill);
  return standstill.restless.empty() && !standstill.waiting.empty();
}

}  // namespace unknot
