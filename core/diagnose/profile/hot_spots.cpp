#include <fmt/core.h>

#include <map>
#include <ranges>

#include "core/diagnose/profile/profile_findings.h"
#include "core/wording/frame_words.h"
#include "core/wording/profile_words.h"

namespace unknot {
namespace {

constexpr size_t functions_in_summary = 3;
constexpr size_t kinds_described = 3;
constexpr double notable_share = 0.05;

// Processes that do the same job, such as the ranks, or the workers of a pool.
struct AlikeProcesses {
  std::vector<const ProfiledProcess*> members;
  ProfileEntries entries;
  double seconds = 0;

  double computing() const { return time_of(entries, {TimeUse::computing, TimeUse::garbage_collection}); }
};

std::string subject_of(const Report& report, const AlikeProcesses& alike) {
  const Process& first = report.snapshot.processes[alike.members.front()->process];
  if (alike.members.size() == 1) return profiled_process_words(first);
  if (first.rank) return fmt::format("the {} ranks", alike.members.size());
  return fmt::format("{} processes like {}", alike.members.size(), profiled_process_words(first));
}

// "60% in parse (a.py:3)", for the first, and for the next few that are notable.
std::vector<std::string> leading_places(const ProfileEntries& entries, double whole) {
  std::vector<std::string> places;
  for (const FunctionTime& time : time_by_function(entries, OwnTime::of_users_frame)) {
    if (places.size() == functions_in_summary || (!places.empty() && time.own < notable_share * whole)) break;
    places.push_back(fmt::format("{} in {}", percent(time.own, whole), profiled_place(time.place)));
  }
  return places;
}

// A helper's name says little if several functions call it.
void add_callers_of_hottest(const ProfileEntries& entries, double whole, Finding& finding) {
  const auto times = time_by_function(entries, OwnTime::of_users_frame);
  if (times.empty()) return;
  const Frame& hottest = *times.front().place.frame;
  const auto is_hottest = [key = function_key(hottest)](const ProfiledFrame& each) {
    return function_key(*each.frame) == key;
  };
  std::vector<ProfileEntry> calls;
  for (const ProfileEntry* entry : entries) {
    const ProfiledFrame* own = entry->own_frame();
    if (own == nullptr || !is_hottest(*own)) continue;
    const auto caller = std::find_if(entry->frames.rbegin(), entry->frames.rend(), is_hottest).base();
    calls.push_back({.seconds = entry->seconds, .frames = {caller, entry->frames.end()}});
  }
  ProfileEntries callers;
  for (const ProfileEntry& call : calls) callers.push_back(&call);
  if (const auto places = leading_places(callers, whole); places.size() > 1)
    finding.evidence.push_back(fmt::format("By the callers of {}: {}.", frame_name(hottest), listed(places)));
}

void add_hottest_library_function(ProfileEntries entries, double whole, Finding& finding) {
  std::erase_if(entries, [](const ProfileEntry* entry) { return entry->use != TimeUse::computing; });
  const auto times = time_by_function(entries, OwnTime::of_innermost_frame);
  const auto most = std::ranges::find_if(times, [](const FunctionTime& time) { return !time.place.user; });
  if (most == times.end() || most->own < notable_share * whole) return;
  finding.evidence.push_back(fmt::format("In libraries, {} computes the most: {} of the time.",
                                         profiled_place(most->place), percent(most->own, whole)));
}

Finding describe_hot_spots(const Report& report, const AlikeProcesses& alike) {
  const double whole = time_of(alike.entries);
  const bool moves = std::ranges::any_of(alike.entries, [](const ProfileEntry* entry) {
    return entry->count->state.running || entry->count->sleeps > 1;
  });
  Finding finding{.kind = moves ? FindingKind::busy : FindingKind::blocked};
  const std::vector<std::string> places = leading_places(alike.entries, whole);
  const std::string subject = subject_of(report, alike);
  finding.summary =
      places.empty()
          ? fmt::format("the samples of {} have no frames", subject)
          : fmt::format("{} {} {}", subject, alike.members.size() == 1 ? "spends" : "spend", listed(places));
  if (whole > 1.5 * alike.seconds) {
    finding.evidence.push_back(fmt::format(
        "The shares are of the time of about {:.0f} active threads together.", whole / alike.seconds));
  }
  add_callers_of_hottest(alike.entries, whole, finding);
  if (moves)
    finding.evidence.push_back(fmt::format("Computing takes {} of the time.",
                                           percent(time_of(alike.entries, {TimeUse::computing}), whole)));
  add_hottest_library_function(alike.entries, whole, finding);
  const std::vector<WaitTime> waits = time_by_wait(alike.members);
  for (const WaitTime& wait : waits | std::views::take(functions_in_summary)) {
    if (wait.seconds < notable_share * whole) break;
    finding.evidence.push_back(fmt::format("{} goes to {}{}.", percent(wait.seconds, whole),
                                           wait.use == TimeUse::garbage_collection ? "" : "waiting for ",
                                           wait.words));
  }
  const ProfiledProcess& first = *alike.members.front();
  const ProfileEntries lead = first.entries_where(&ProfileEntry::is_lead);
  if (const auto thread = report.find_thread(first.process, lead.front()->thread->tid))
    finding.threads.push_back(*thread);
  if (!moves) {
    finding.is_inconclusive = true;
    finding.remedy = fmt::format("Nothing moved during the recording. `unknot {}` says why.",
                                 report.snapshot.processes[first.process].pid.value_or(0));
  }
  return finding;
}

}  // namespace

std::vector<Finding> find_hot_spots(const Report& report) {
  const std::vector<Process>& processes = report.snapshot.processes;
  std::map<std::pair<std::string_view, ProcessId>, const Process*> by_id;
  for (const Process& process : processes) by_id[{process.host.view(), process.pid.value_or(0)}] = &process;
  // A forked worker has its parent's command line.
  std::map<std::tuple<bool, bool, std::string_view>, AlikeProcesses> by_kind;
  for (const ProfiledProcess& profiled : report.profile->processes) {
    const Process& process = processes[profiled.process];
    const ProfileEntries active = profiled.entries_where(&ProfileEntry::is_active);
    if (time_of(active) <= 0) continue;
    const auto parent = by_id.find({process.host.view(), process.parent.value_or(-1)});
    const bool is_worker =
        parent != by_id.end() && !parent->second->python.empty() && !process.python.empty();
    const std::string_view command = process.rank || is_worker ? std::string_view() : process.command;
    AlikeProcesses& alike = by_kind[{!process.rank, !process.rank && is_worker, command}];
    alike.members.push_back(&profiled);
    alike.seconds += profiled.seconds;
    std::ranges::copy(active, std::back_inserter(alike.entries));
  }
  std::vector<const AlikeProcesses*> kinds;
  kinds.reserve(by_kind.size());
  for (const auto& [kind, alike] : by_kind) kinds.push_back(&alike);
  // A launcher or a shell only waits for the others.
  const auto matters = [&](const AlikeProcesses* alike) {
    return processes[alike->members.front()->process].rank ||
           alike->computing() + time_of(alike->entries, {TimeUse::data_loader}) >=
               notable_share * alike->seconds;
  };
  std::ranges::stable_sort(kinds, std::greater(), [&](const AlikeProcesses* alike) {
    const Process& first = processes[alike->members.front()->process];
    return std::tuple(first.rank.has_value(), matters(alike), !first.python.empty());
  });
  std::vector<Finding> findings;
  for (const AlikeProcesses* alike : kinds | std::views::take(kinds_described)) {
    if (findings.empty() || matters(alike)) findings.push_back(describe_hot_spots(report, *alike));
  }
  return findings;
}

}  // namespace unknot
