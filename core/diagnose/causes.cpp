#include "core/diagnose/causes.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/diagnose/activity.h"
#include "core/diagnose/clues.h"
#include "core/diagnose/progress.h"
#include "core/reading/job_reading.h"
#include "core/wording/thread_words.h"

namespace unknot {
namespace {

constexpr size_t most_hops = 3;
constexpr size_t most_workers = 2;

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

}  // namespace

void add_causes(const Report& report, ThreadRef waiter, Finding& finding) {
  Clues(report, waiter).add_python_line(finding.evidence);
  std::set<ThreadRef> seen{waiter};
  for (auto next = releaser_of(report, waiter); next && seen.size() <= most_hops && seen.insert(*next).second;
       next = releaser_of(report, *next))
    finding.evidence.push_back(
        fmt::format("{} {}.", threads_title(report, {&*next, 1}), what_thread_does(report, *next)));
}

bool add_workers(const Report& report, std::span<const size_t> workers, Finding& finding) {
  size_t named = 0;
  bool works = false;
  for (const size_t worker : workers) {
    const auto ref = main_thread(report, worker);
    if (!ref) continue;
    const auto& kernel = report.thread(*ref).kernel;
    const bool stopped = kernel && kernel->state == 'T';
    works = works || progress_of(report, *ref).value_or(Progress()).any();
    if ((!stopped && !report.reading(*ref).idle_in.empty()) || ++named > most_workers) continue;
    finding.evidence.push_back(
        fmt::format("Its worker, process {}, {}.", report.process(*ref).pid.value_or(0),
                    stopped ? "is stopped by a signal" : what_thread_does(report, *ref)));
    add_causes(report, *ref, finding);
    finding.threads.push_back(*ref);
  }
  if (named == 0 && !works && !workers.empty())
    finding.evidence.emplace_back("All its workers are idle, so a batch was lost or never asked for.");
  return works;
}

}  // namespace unknot
