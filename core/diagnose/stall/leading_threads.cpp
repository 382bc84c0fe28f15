#include "core/diagnose/stall/leading_threads.h"

#include <algorithm>

#include "core/diagnose/clues.h"
#include "core/reading/job_reading.h"

namespace unknot {
namespace {

bool runs_user_code(const Report& report, ThreadRef ref) {
  return std::ranges::any_of(report.reading(ref).stack->roles, &FrameRole::user);
}

// As in Queue.join, which does not say whose work it waits for.
bool joins_unknown_threads(const Report& report, ThreadRef ref) {
  const Clues clues(report, ref);
  for (size_t i = 0; i < clues.frames().size(); ++i) {
    const Frame& frame = clues.frames()[i];
    if (!is_python(frame)) continue;
    if (clues.role(i).user) return false;
    if (frame.function == "join" || clues.means(i, Meaning::shuts_down)) return true;
  }
  return false;
}

std::vector<ThreadRef> awaited_threads(const Report& report, ThreadRef ref) {
  const Wait* wait = report.wait(ref);
  std::vector<ThreadRef> awaited;
  if (wait == nullptr || wait->kind == WaitKind::gil) return awaited;
  for (const Releaser& releaser : wait->releasers) {
    const auto found =
        releaser.tid && !releaser.pid ? report.find_thread(ref.process, *releaser.tid) : std::nullopt;
    if (found) awaited.push_back(*found);
  }
  if (!awaited.empty()) return awaited;
  const bool joins = joins_unknown_threads(report, ref);
  // An event, a queue or a loop that sleeps may wait for any thread. A heartbeat is a daemon.
  const bool awaits_anyone =
      !is_lock(wait->kind) && (!is_kernel_wait(wait->kind) || wait->kind == WaitKind::sleep);
  for (ThreadRef other{ref.process, 0}; other.thread < report.readings[ref.process].size(); ++other.thread) {
    const bool is_in_pool = report.reading(other).stack->member_of != nullptr;
    const bool is_needed = awaits_anyone && report.thread(other).daemon == false;
    if ((joins || is_in_pool || is_needed) && runs_user_code(report, other)) awaited.push_back(other);
  }
  return awaited;
}

}  // namespace

std::vector<bool> leading_threads(const Report& report, size_t process) {
  std::vector<bool> leads(report.readings[process].size());
  std::vector<ThreadRef> found;
  if (const auto main = main_thread(report, process)) found.push_back(*main);
  while (!found.empty()) {
    const ThreadRef ref = found.back();
    found.pop_back();
    if (leads[ref.thread]) continue;
    leads[ref.thread] = true;
    for (const ThreadRef awaited : awaited_threads(report, ref)) {
      if (!leads[awaited.thread]) found.push_back(awaited);
    }
  }
  return leads;
}

bool may_lead(const Report& report, const Process& process) {
  if (!report.job || process.rank || !process.membership) return true;
  const bool ranks_wait = std::ranges::any_of(
      report.job->ranks, [](const RankReading& rank) { return rank.collective.has_value(); });
  return process.membership->role == Role::worker && !process.python.empty() && !ranks_wait;
}

}  // namespace unknot
