#include "core/diagnose/job/straggler.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/diagnose/activity.h"
#include "core/diagnose/clues.h"
#include "core/report/finding_words.h"
#include "core/report/frame_words.h"
#include "core/report/job_words.h"
#include "core/report/thread_words.h"

namespace unknot {
namespace {

using Ranks = std::vector<const RankReading*>;

constexpr size_t most_explained = 2;  // Classes of late ranks, of waiting ones, and workers of a rank.
constexpr size_t most_hops = 3;

// For each group with waiters, the view of the one that has completed least.
using OpenGroups = std::map<std::tuple<std::string_view, std::string_view, int>, const ProcessGroup*>;

OpenGroups open_groups(const Ranks& waiting) {
  OpenGroups groups;
  for (const RankReading* rank : waiting) {
    const ProcessGroup* group = rank->collective->group;
    if (group == nullptr) continue;
    const ProcessGroup*& least =
        groups.try_emplace({group->backend.view(), group->name.view(), group->size}, group).first->second;
    if (group->completed < least->completed) least = group;
  }
  return groups;
}

// The rank's view of a group in which it has not begun the collective that others wait in.
const ProcessGroup* group_behind(const Report& report, const RankReading& rank, const OpenGroups& open) {
  for (const ProcessGroup& own : report.snapshot.processes[rank.process].process_groups) {
    const auto theirs = open.find({own.backend.view(), own.name.view(), own.size});
    if (theirs != open.end() && own.enqueued && own.enqueued <= theirs->second->completed) return &own;
  }
  return nullptr;
}

// A rank that has done its part, or is in none of those groups, is elsewhere with every right.
Ranks late_ranks(const Report& report, const Standstill& standstill, const OpenGroups& open) {
  if (!standstill.stopped.empty()) return standstill.stopped;
  Ranks late = standstill.elsewhere;
  const bool all_counted = std::ranges::all_of(
      standstill.waiting, [](const RankReading* rank) { return rank->collective->group != nullptr; });
  std::erase_if(late, [&](const RankReading* rank) {
    const auto& groups = report.snapshot.processes[rank->process].process_groups;
    const auto is_open_and_uncounted = [&](const ProcessGroup& own) {
      return !own.enqueued && open.contains({own.backend.view(), own.name.view(), own.size});
    };
    return all_counted && !groups.empty() && std::ranges::none_of(groups, is_open_and_uncounted) &&
           group_behind(report, *rank, open) == nullptr;
  });
  return late;
}

std::optional<ThreadRef> releaser_of(const Report& report, ThreadRef waiter) {
  const Wait* wait = report.wait(waiter);
  if (wait == nullptr || wait->releasers.size() != 1) return std::nullopt;
  const Releaser& releaser = wait->releasers.front();
  const std::vector<Process>& processes = report.snapshot.processes;
  const auto other = std::ranges::find_if(processes, [&](const Process& process) {
    return releaser.pid && process.pid == releaser.pid && process.host == report.process(waiter).host;
  });
  if (releaser.pid && other == processes.end()) return std::nullopt;
  const size_t process = releaser.pid ? static_cast<size_t>(other - processes.begin()) : waiter.process;
  if (releaser.tid) return report.find_thread(process, *releaser.tid);
  return process != waiter.process ? main_thread(report, process) : std::nullopt;
}

class Explanation {
 public:
  Explanation(const Report& report, Finding& finding) : report_(report), finding_(finding) {}

  // What the rank does, as the end of a sentence that starts with it. The reasons go into the evidence.
  std::string explain(const RankReading& rank) {
    const ThreadRef lead = *rank.lead;
    if (const Finding* fault = fault_of(report_, rank)) {
      finding_.remedy = fault->remedy;
      add("It is held up by this: " + finding_title(*fault) + ".");
      if (fault->kind == FindingKind::crash) return "has crashed";
    }
    if (rank.stopped) {
      const bool by_signal = report_.thread(lead).kernel->state == 'T';
      finding_.remedy =
          fmt::format("Let it go on with `kill -CONT {}`{}{}.", report_.process(lead).pid.value_or(0),
                      report_.process(lead).host.empty() ? "" : " on " + report_.process(lead).host.str(),
                      by_signal ? "" : ", or continue it in the debugger that holds it");
      return fmt::format("is {}", by_signal ? "stopped by a signal (SIGSTOP)" : "stopped under a tracer") +
             rank_whereabouts(report_, rank).substr(std::string_view("stopped").size());
    }
    if (rank.awaits_data && explain_workers(rank))
      return "waits for a batch from its DataLoader in " + call_site(report_, rank);
    Clues(report_, lead).add_python_line(finding_.evidence);
    follow_waits(lead);
    return what_thread_does(report_, lead);
  }

  static const Finding* fault_of(const Report& report, const RankReading& rank) {
    const auto fault = std::ranges::find_if(report.findings, [&](const Finding& finding) {
      return finding.is_fault() && std::ranges::any_of(finding.threads, [&](ThreadRef ref) {
               return ref.process == rank.process || std::ranges::count(rank.workers, ref.process) > 0;
             });
    });
    return fault != report.findings.end() ? &*fault : nullptr;
  }

 private:
  void add(std::string sentence) { finding_.evidence.push_back(std::move(sentence)); }

  void follow_waits(ThreadRef from) {
    std::set<ThreadRef> seen{from};
    for (auto next = releaser_of(report_, from);
         next && seen.size() <= most_hops && seen.insert(*next).second; next = releaser_of(report_, *next))
      add(fmt::format("{} {}.", threads_title(report_, {&*next, 1}), what_thread_does(report_, *next)));
  }

  bool explain_workers(const RankReading& rank) {
    size_t named = 0;
    for (const size_t worker : rank.workers) {
      const auto ref = main_thread(report_, worker);
      if (!ref) continue;
      const auto& kernel = report_.thread(*ref).kernel;
      const bool stopped = kernel && kernel->state == 'T';
      if ((!stopped && !report_.reading(*ref).idle_in.empty()) || ++named > most_explained) continue;
      add(fmt::format("Its worker, process {}, {}.", report_.process(*ref).pid.value_or(0),
                      stopped ? "is stopped by a signal" : what_thread_does(report_, *ref)));
      Clues(report_, *ref).add_python_line(finding_.evidence);
      follow_waits(*ref);
      finding_.threads.push_back(*ref);
    }
    if (named == 0 && !rank.workers.empty())
      add("All its workers are idle, so a batch was lost or never asked for.");
    return !rank.workers.empty();
  }

  const Report& report_;
  Finding& finding_;
};

// One look, or a wait that no counter vouches for, also fits a job that is slow or starting up.
bool may_accuse(const Report& report, const Standstill& standstill, const Ranks& late,
                const OpenGroups& open) {
  const auto has_fault = [&](const RankReading* rank) {
    return Explanation::fault_of(report, *rank) != nullptr;
  };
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
  if (!accused || is_active(report, first)) {
    finding.remedy = "It may only be slow. --samples and --interval watch for longer than a step takes.";
  } else {
    finding.remedy = "Mend what it waits for; the other ranks go on once it reaches the collective.";
  }

  const auto late_classes = by_class(*report.job, late);
  std::string subject = ranks_with_verb(finding.ranks, "is", "are") + " elsewhere";
  for (const Ranks& alike : std::span(late_classes).first(std::min(late_classes.size(), most_explained))) {
    const size_t place = finding.evidence.size();
    const std::string doing = fmt::format("{} {}", rank_on_host(report, *alike.front()),
                                          Explanation(report, finding).explain(*alike.front()));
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
  finding.evidence.push_back((behind != nullptr
                                  ? fmt::format("Rank {} has begun only {}. ", first.rank,
                                                counted(static_cast<size_t>(*behind->enqueued), "collective"))
                                  : "") +
                             standstill.basis());
  return finding;
}

}  // namespace unknot
