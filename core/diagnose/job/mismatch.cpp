#include "core/diagnose/job/mismatch.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "core/base/scan.h"
#include "core/wording/frame_words.h"
#include "core/wording/job_words.h"

namespace unknot {
namespace {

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

// At one line they are one class, and yet nobody is there for the other half.
std::optional<Finding> find_one_sided_transfer(const Report& report, const Standstill& standstill) {
  const Ranks& all = standstill.waiting;
  const Text name = all.front()->collective->name;
  const bool sends = name.view().starts_with("send");
  if (!is_point_to_point(name) || std::ssize(all) != report.job->world_size || all.size() < 2 ||
      moves_data(report, all))
    return std::nullopt;
  Finding finding{.kind = FindingKind::collective_mismatch,
                  .summary = fmt::format("every rank waits in {}, and none {}", name.view(),
                                         sends ? "receives" : "sends"),
                  .remedy = "Let one side of each pair receive first, or use isend and irecv.",
                  .ranks = numbers_of(all),
                  .edges = edges_of(report, all)};
  for (const RankReading* rank : all) finding.threads.push_back(*rank->lead);
  finding.evidence = {waiters_sentence(report, all), standstill.basis()};
  return finding;
}

}  // namespace

std::optional<Finding> find_mismatch(const Report& report, const Standstill& standstill) {
  const auto classes = waiting_classes(report, standstill.waiting);
  if (classes.empty() || standstill.is_single_look()) return std::nullopt;
  if (classes.size() == 1) return find_one_sided_transfer(report, standstill);
  // A live process's counters are read after its stop. They only grow, and a later sample has the same, so
  // they held during that sample's stop.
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
      .ranks = numbers_of(odd),
      .edges = edges_of(report, standstill.waiting)};
  if (classes.size() > 2) finding.summary += ", and others in " + counted(classes.size() - 2, "more place");
  for (const RankReading* rank : odd) finding.threads.push_back(*rank->lead);
  add_classes(report, classes, finding);
  const auto handles = std::ranges::find_if(
      odd, [&](const RankReading* rank) { return report.thread(*rank->lead).handling.has_value(); });
  if (handles != odd.end()) add_handled_exception(report, **handles, finding);
  if (clash)
    finding.evidence.emplace_back("The group's counters give different collectives the same number.");
  if (!clash || standstill.samples > 1) finding.evidence.push_back(standstill.basis());
  return finding;
}

}  // namespace unknot
