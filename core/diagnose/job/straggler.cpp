#include "core/diagnose/job/straggler.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/diagnose/activity.h"
#include "core/diagnose/causes.h"
#include "core/diagnose/clues.h"
#include "core/wording/finding_words.h"
#include "core/wording/frame_words.h"
#include "core/wording/job_words.h"

namespace unknot {
namespace {

constexpr std::string_view only_slow =
    "It may only be slow. --samples and --interval watch for longer than a step takes.";
constexpr size_t most_explained = 2;  // Classes of late ranks, and of waiting ones.

// A rank that has done its part, or is in none of the waiters' groups, is elsewhere with every right.
Ranks late_ranks(const Report& report, const Standstill& standstill, const OpenGroups& open) {
  const auto groups_of = [&](const RankReading* rank) -> const auto& {
    return report.snapshot.processes[rank->process].process_groups;
  };
  const bool shares_group_that_advances =
      std::ranges::any_of(standstill.advancing, [&](const RankReading* rank) {
        return std::ranges::any_of(groups_of(rank),
                                   [&](const ProcessGroup& group) { return open.contains(key_of(group)); });
      });
  if (shares_group_that_advances) return {};
  const bool all_counted = std::ranges::all_of(
      standstill.waiting, [](const RankReading* rank) { return rank->collective->group != nullptr; });
  // Only the counters can blame a rank while others move, or beside one that is stopped.
  const bool needs_counters = standstill.advances() || !standstill.stopped.empty();
  Ranks late = standstill.advances() ? Ranks() : standstill.stopped;
  std::ranges::copy_if(standstill.elsewhere, std::back_inserter(late), [&](const RankReading* rank) {
    const auto is_open_and_uncounted = [&](const ProcessGroup& own) {
      return !own.enqueued && open.contains(key_of(own));
    };
    const bool is_counted = all_counted && !groups_of(rank).empty() &&
                            std::ranges::none_of(groups_of(rank), is_open_and_uncounted);
    return group_behind(report, *rank, open) != nullptr || (!needs_counters && !is_counted);
  });
  return late;
}

const Finding* fault_of(const Report& report, const RankReading& rank) {
  const auto fault = std::ranges::find_if(report.findings, [&](const Finding& finding) {
    return finding.is_fault() && std::ranges::any_of(finding.threads, [&](ThreadRef ref) {
             return ref.process == rank.process || std::ranges::count(rank.workers, ref.process) > 0;
           });
  });
  return fault != report.findings.end() ? &*fault : nullptr;
}

// What the rank does, as the end of a sentence that starts with it. The reasons go into the evidence.
std::string explain(const Report& report, const RankReading& rank, Finding& finding) {
  const Process& process = report.process(*rank.lead);
  if (const Finding* fault = fault_of(report, rank)) {
    finding.remedy = fault->remedy;
    finding.evidence.push_back("It is held up by this: " + finding_title(*fault) + ".");
    if (fault->kind == FindingKind::crash) return "has crashed";
  }
  if (rank.stopped) {
    const bool by_signal = report.thread(*rank.lead).kernel->state == 'T';
    finding.remedy = fmt::format("Let it go on with `kill -CONT {}`{}{}.", process.pid.value_or(0),
                                 process.host.empty() ? "" : " on " + process.host.str(),
                                 by_signal ? "" : ", or continue it in the debugger that holds it");
    return fmt::format("is {}", by_signal ? "stopped by a signal (SIGSTOP)" : "stopped under a tracer") +
           rank_whereabouts(report, rank).substr(std::string_view("stopped").size());
  }
  if (rank.awaits_data && !rank.workers.empty()) {
    if (add_workers(report, rank.workers, finding)) finding.remedy = only_slow;
    return "waits for a batch from its DataLoader in " + call_site(report, rank);
  }
  add_causes(report, *rank.lead, finding);
  add_handled_exception(report, rank, finding);
  const Clues clues(report, *rank.lead);
  take_remedy_of_wait(clues, finding);
  if (clues.shuts_down()) {
    finding.remedy =
        "It will never reach the collective. Look in its log for an exception or an early return.";
    return "has ended its main program, and waits for a non-daemon thread before it exits";
  }
  return what_thread_does(report, *rank.lead);
}

// One look, or a wait that no counter vouches for, also fits a job that is slow or starting up.
bool may_accuse(const Report& report, const Standstill& standstill, const Ranks& late,
                const OpenGroups& open) {
  const auto has_fault = [&](const RankReading* rank) { return fault_of(report, *rank) != nullptr; };
  if (late.front()->stopped || std::ranges::any_of(late, has_fault)) return true;
  if (standstill.is_glimpse()) return false;
  return !open.empty() ||
         std::ranges::none_of(late, [&](const RankReading* rank) { return is_active(report, *rank); });
}

}  // namespace

std::optional<Finding> find_straggler(const Report& report, const Standstill& standstill) {
  const OpenGroups open = open_groups(standstill.waiting);
  const Ranks late = late_ranks(report, standstill, open);
  if (standstill.waiting.empty() || late.empty()) return std::nullopt;
  const RankReading& first = *late.front();
  const bool accused = may_accuse(report, standstill, late, open);
  const bool is_halted = first.stopped && report.thread(*first.lead).kernel->state == 'T';
  Finding finding{.kind = accused ? FindingKind::straggler : FindingKind::blocked,
                  .certainty = is_halted ? Certainty::proven : Certainty::likely,
                  .ranks = numbers_of(late)};
  for (const RankReading* rank : late) finding.threads.push_back(*rank->lead);
  if (!accused || (!first.awaits_data && is_active(report, first))) {
    finding.remedy = only_slow;
  } else {
    finding.remedy = "Mend what it waits for; the other ranks go on once it reaches the collective.";
  }

  const auto late_classes = by_class(*report.job, late);
  std::string subject = ranks_with_verb(finding.ranks, "is", "are") + " elsewhere";
  for (const Ranks& alike : std::span(late_classes).first(std::min(late_classes.size(), most_explained))) {
    const size_t place = finding.evidence.size();
    const std::string doing =
        fmt::format("{} {}", rank_on_host(report, *alike.front()), explain(report, *alike.front(), finding));
    if (late.size() == 1) {
      subject = doing;
      continue;
    }
    const std::string others =
        alike.size() > 1 ? fmt::format(" That holds for {}.", ranks_in_words(numbers_of(alike))) : "";
    finding.evidence.insert(finding.evidence.begin() + static_cast<ptrdiff_t>(place),
                            capitalised(doing) + "." + others);
  }
  const auto waiting_classes = by_class(*report.job, standstill.waiting);
  finding.summary = fmt::format(
      "{}, while {} in {}", subject, ranks_with_verb(numbers_of(standstill.waiting), "waits", "wait"),
      waiting_classes.size() == 1 ? collective_words(*waiting_classes[0][0]->collective) : "collectives");
  for (const Ranks& alike :
       std::span(waiting_classes).first(std::min(waiting_classes.size(), most_explained)))
    finding.evidence.push_back(waiters_sentence(report, alike));
  const ProcessGroup* behind = group_behind(report, first, open);
  const std::string lag = behind != nullptr
                              ? fmt::format("Rank {} has not begun {}. ", first.rank,
                                            waiting_classes.size() == 1
                                                ? "that collective"
                                                : fmt::format("collective {} of {}", *behind->enqueued + 1,
                                                              group_words(report, *behind)))
                              : "";
  finding.evidence.push_back(lag + standstill.basis());
  return finding;
}

}  // namespace unknot
