#include "core/diagnose/job/job_findings.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "core/base/scan.h"
#include "core/diagnose/job/standstill.h"
#include "core/diagnose/job/straggler.h"
#include "core/diagnose/progress.h"
#include "core/report/frame_words.h"
#include "core/report/job_words.h"

namespace unknot {
namespace {

constexpr size_t most_classes = 4;

bool is_point_to_point(Text name) { return contains_any(name.view(), {"send", "recv"}); }

// Two members of one group have begun the same number of collectives, and their last ones differ.
bool counters_clash(const Report& report, const Ranks& waiting) {
  std::map<std::tuple<std::string_view, std::string_view, int64_t>, Text> names;
  return std::ranges::any_of(waiting, [&](const RankReading* rank) {
    const ProcessGroup* group = rank->collective->group;
    if (group == nullptr || group->collective.empty() || is_point_to_point(group->collective) ||
        !group->completed || *group->enqueued - 1 != *group->completed)
      return false;
    // Old releases give groups no names.
    if (std::ranges::count(report.snapshot.processes[rank->process].process_groups, key_of(*group), key_of) >
        1)
      return false;
    const auto known =
        names.try_emplace({group->backend.view(), group->name.view(), *group->enqueued}, group->collective);
    return known.first->second != group->collective;
  });
}

// While a large collective is under way, the backend's own threads work and the lead threads sleep.
bool moves_data(const Report& report, const Ranks& waiting) {
  return std::ranges::any_of(waiting, [&](const RankReading* rank) {
    for (ThreadRef ref{rank->process, 0}; ref.thread < report.readings[ref.process].size(); ++ref.thread) {
      const PoolRule* pool = report.reading(ref).stack->member_of;
      if (pool != nullptr && pool->transfers && progress_of(report, ref).value_or(Progress()).computes)
        return true;
    }
    return false;
  });
}

void add_classes(const Report& report, const std::vector<Ranks>& classes, Finding& finding) {
  for (const Ranks& alike : std::span(classes).first(std::min(classes.size(), most_classes)))
    finding.evidence.push_back(waiters_sentence(report, alike));
}

// Ranks at one line differ too if one waits in another group, while its own group waits for it.
std::vector<Ranks> waiting_classes(const Report& report, const Ranks& waiting) {
  std::vector<Ranks> classes = by_class(*report.job, waiting);
  if (classes.size() != 1) return classes;
  const OpenGroups open = open_groups(waiting);
  const auto is_behind = [&](const RankReading* rank) {
    return group_behind(report, *rank, open) != nullptr;
  };
  if (std::ranges::none_of(waiting, is_behind)) return classes;
  std::map<GroupKey, Ranks> by_group;
  for (const RankReading* rank : waiting) {
    const ProcessGroup* group = rank->collective->group;
    by_group[group != nullptr ? key_of(*group) : GroupKey()].push_back(rank);
  }
  classes.clear();
  for (auto& [key, ranks] : by_group) classes.push_back(std::move(ranks));
  std::ranges::stable_sort(classes, std::greater(), &Ranks::size);
  return classes;
}

std::optional<Finding> find_mismatch(const Report& report, const Standstill& standstill) {
  const auto classes = waiting_classes(report, standstill.waiting);
  if (classes.size() < 2 || standstill.is_glimpse()) return std::nullopt;
  const bool clash = counters_clash(report, standstill.waiting);
  const bool all_accounted_for =
      report.job->absent.empty() && standstill.restless.empty() &&
      std::ranges::all_of(report.job->ranks, [](const auto& rank) { return rank.lead.has_value(); });
  const bool only_indirect = std::ranges::all_of(
      standstill.waiting, [](const RankReading* rank) { return rank->collective->is_indirect; });
  // Different places are no fault by themselves: all may wait for a rank that we do not see.
  if (!clash && (!all_accounted_for || only_indirect || moves_data(report, standstill.waiting)))
    return std::nullopt;

  const bool tie = classes[0].size() == classes[1].size();
  Ranks odd;
  for (const Ranks& alike : std::span(classes).subspan(tie ? 0 : 1))
    odd.insert(odd.end(), alike.begin(), alike.end());
  const auto place = [&](const Ranks& alike) {
    const RankReading& first = *alike[0];
    std::string difference;
    if (classes[0][0]->collective->name == classes[1][0]->collective->name) {
      const bool same_site = call_site(report, *classes[0][0]) == call_site(report, *classes[1][0]);
      difference = same_site && first.collective->group != nullptr
                       ? " of " + group_words(report, *first.collective->group)
                       : " under " + call_site(report, first);
    }
    return fmt::format("{} in {}{}", ranks_with_verb(numbers_of(alike), "waits", "wait"),
                       collective_words(*alike[0]->collective), difference);
  };
  Finding finding{
      .kind = FindingKind::collective_mismatch,
      .certainty = clash ? Certainty::proven : Certainty::likely,
      .summary = place(classes[tie ? 0 : 1]) + ", but " + place(classes[tie ? 1 : 0]),
      .remedy =
          "Every rank must call the same collectives in the same order. Look for a branch that depends "
          "on the rank, or a rank with fewer batches (see DistributedDataParallel.join).",
      .ranks = numbers_of(odd)};
  if (classes.size() > 2) finding.summary += ", and others in " + counted(classes.size() - 2, "more place");
  for (const RankReading* rank : odd) finding.threads.push_back(*rank->lead);
  add_classes(report, classes, finding);
  if (clash)
    finding.evidence.emplace_back("The group's counters give different collectives the same number.");
  if (!clash || standstill.samples > 1) finding.evidence.push_back(standstill.basis());
  return finding;
}

std::optional<Finding> find_missing_ranks(const Report& report, const Standstill& standstill) {
  const JobReading& job = *report.job;
  const auto works = [&](const RankReading* rank) { return is_active(report, *rank); };
  // At a job's start and end the ranks come and go one by one, while the others work.
  if (job.absent.gone.empty() ||
      (standstill.waiting.empty() && std::ranges::any_of(standstill.elsewhere, works)))
    return std::nullopt;
  // Rank 0 often has the last word. A launcher would have ended it if another rank had failed.
  const bool has_launcher = std::ranges::any_of(report.snapshot.processes, [](const Process& process) {
    return process.membership && process.membership->role == Role::launcher && !process.python.empty();
  });
  const bool is_last = standstill.waiting.empty() && !standstill.has_counters && job.ranks.back().rank == 0;
  if (is_last && (has_launcher || job.absent.gone.size() > 1)) return std::nullopt;
  const bool was_searched = !report.snapshot.hosts.empty();
  Finding finding{
      .kind = FindingKind::missing_rank,
      .summary = fmt::format("{} not there, of a world size of {}",
                             ranks_with_verb(job.absent.gone, "is", "are"), *job.world_size),
      .remedy =
          "Look in the launcher's log and in dmesg for a rank that exited, was killed for lack of memory "
          "or never started, and check that WORLD_SIZE is the number of ranks started.",
      .ranks = job.absent.gone};
  finding.evidence.emplace_back(
      was_searched ? "No process has such a rank on the host where it should run, which did answer."
                   : "No TARGET has such a rank: it had exited, or was left out.");
  add_classes(report, by_class(job, standstill.waiting), finding);
  return finding;
}

Finding progress_finding(const Report& report, const Standstill& standstill) {
  Finding finding{
      .kind = FindingKind::busy,
      .certainty = Certainty::proven,
      .summary = "the job makes progress",
      .evidence = {fmt::format("Its collective counters advanced during {} samples over {:.1f} s.",
                               standstill.samples, standstill.seconds)},
      .remedy =
          "The places below are those of one moment. In a job that gets on, ranks wait most of the time."};
  if (const auto lead = report.job->ranks.front().lead) finding.threads = {*lead};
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
      .threads = {*classes[0][0]->lead}};
  if (!unseen.empty()) finding.summary += "; " + unseen;
  add_classes(report, classes, finding);
  finding.evidence.push_back(standstill.basis());
  finding.remedy =
      moves                     ? "The backend's threads are moving data, so the collective is only slow."
      : !unseen.empty()         ? "The rank that holds these up is probably among those not seen."
      : standstill.samples == 1 ? "`unknot job PID` on the live job takes several samples."
      : wait.is_rendezvous
          ? "Check that all ranks have the same MASTER_ADDR, MASTER_PORT and WORLD_SIZE, and can reach it."
          : "No rank is late. Look at the network or the device, and at whether the tensors' sizes agree.";
  return finding;
}

}  // namespace

std::vector<Finding> find_job_faults(const Report& report) {
  if (!report.job || !report.job->is_whole_job) return {};
  const Standstill standstill(report);
  const bool has_fault = std::ranges::any_of(report.findings, &Finding::is_fault);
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

bool job_stands_still(const Report& report) {
  if (!report.job || !report.job->is_whole_job) return false;
  const Standstill standstill(report);
  if (standstill.advances()) return find_straggler(report, standstill).has_value();
  return standstill.restless.empty() && !standstill.waiting.empty();
}

}  // namespace unknot
