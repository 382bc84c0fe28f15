#include "core/diagnose/job/missing_ranks.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/diagnose/clues.h"
#include "core/wording/job_words.h"

namespace unknot {
namespace {

bool is_supervised(const Report& report) {
  for (size_t process = 0; process < report.readings.size(); ++process) {
    const auto& membership = report.snapshot.processes[process].membership;
    const auto main =
        membership && membership->role == Role::launcher ? main_thread(report, process) : std::nullopt;
    if (main && Clues(report, *main).passes_through(Meaning::supervises)) return true;
  }
  return false;
}

void add_twins(const Report& report, Finding& finding) {
  for (const Process& process : report.snapshot.processes) {
    if (!process.rank || !process.pid) continue;
    const auto rank = std::ranges::lower_bound(report.job->ranks, *process.rank, {}, &RankReading::rank);
    const Process& twin = report.snapshot.processes[rank->process];
    if (!twin.pid || (twin.pid == process.pid && twin.host == process.host)) continue;
    finding.evidence.push_back(
        fmt::format("Processes {} and {} both have rank {}.", *process.pid, *twin.pid, *process.rank));
    finding.remedy = "Give each process a rank of its own: check RANK and --node-rank.";
    return;
  }
}

}  // namespace

std::optional<Finding> find_missing_ranks(const Report& report, const Standstill& standstill) {
  const JobReading& job = *report.job;
  const bool none_waits = standstill.waiting.empty() && standstill.queued.empty();
  const auto works = [&](const RankReading* rank) { return is_active(report, *rank); };
  // At a job's start and end the ranks come and go one by one, while the others work.
  if (job.absent.gone.empty() || (none_waits && std::ranges::any_of(standstill.elsewhere, works)))
    return std::nullopt;
  // Those that are gone have finished, or their launcher would have ended the rest.
  if (none_waits && standstill.has_counters && is_supervised(report)) return std::nullopt;
  // Rank 0 often has the last word. A launcher would have ended it if another rank had failed.
  const bool has_launcher = std::ranges::any_of(report.snapshot.processes, [](const Process& process) {
    return process.membership && process.membership->role == Role::launcher && !process.python.empty();
  });
  const bool is_last = none_waits && !standstill.has_counters && job.ranks.back().rank == 0;
  if (is_last && (has_launcher || job.absent.gone.size() > 1)) return std::nullopt;
  const bool was_searched = !report.snapshot.hosts.empty();
  Finding finding{
      .kind = FindingKind::missing_rank,
      .summary = fmt::format("{} not there, of a world size of {}",
                             ranks_with_verb(job.absent.gone, "is", "are"), *job.world_size),
      .remedy =
          "Look in the launcher's log and in dmesg for a rank that exited, was killed for lack of memory "
          "or never started, and check that WORLD_SIZE is the number of ranks started.",
      .ranks = job.absent.gone,
      .edges = edges_of(report, standstill.waiting)};
  finding.evidence.emplace_back(
      was_searched ? "No process has such a rank on the host where it should run, which did answer."
                   : "No TARGET has such a rank: it had exited, or was left out.");
  add_twins(report, finding);
  add_classes(report, by_class(job, standstill.waiting), finding);
  return finding;
}

}  // namespace unknot
