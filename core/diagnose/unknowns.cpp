#include "core/diagnose/unknowns.h"

#include <algorithm>

#include <unordered_set>
#include "core/diagnose/progress.h"
#include "core/diagnose/thread_prospects.h"

namespace unknot {
namespace {

bool has_unknown_owner(const Report& report, ThreadRef ref) {
  const Wait* wait = endless_wait(report, ref);
  if (wait == nullptr || !report.reading(ref).idle_in.empty() ||
      progress_of(report, ref).value_or(Progress()).any())
    return false;
  // A bare futex may be any library's lock.
  const bool may_have_owner =
      (is_lock(wait->kind) && wait->kind != WaitKind::gil) || wait->kind == WaitKind::futex;
  return may_have_owner && report.graph[report.graph.actor_of(ref)].waits_for.empty() &&
         (wait->kind != WaitKind::futex ||
          std::ranges::any_of(report.reading(ref).stack->roles, &FrameRole::user));
}

bool has_unknown_holder(const Process& process) {
  if (!process.tasks) return false;
  std::unordered_set<Address> held;
  for (const Task& task : *process.tasks) held.insert(task.holds.begin(), task.holds.end());
  return std::ranges::any_of(*process.tasks, [&](const Task& task) {
    return task.lock && task.timed != true && !held.contains(task.lock->address) &&
           std::ranges::none_of(process.samples, [&](const Sample& sample) {
             return std::ranges::binary_search(sample.moved_tasks, task.address);
           });
  });
}

// No fault, since such waits name no owner, and a signal handler or a callback could still end them.
bool depends_on_other_threads(const Report& report, ThreadRef ref) {
  const Wait* wait = endless_wait(report, ref);
  const auto is_own = [](const Releaser& releaser) { return !releaser.pid; };
  // Only the kernel tells whether another process shares what it waits on.
  return report.thread(ref).kernel && wait != nullptr &&
         (is_dormant(report, ref) || (!is_kernel_wait(wait->kind) && !wait->releasers.empty() &&
                                      std::ranges::all_of(wait->releasers, is_own))) &&
         !progress_of(report, ref).value_or(Progress()).any();
}

}  // namespace

std::vector<Assumption> unknowns_in(const Report& report, size_t index) {
  const Process& process = report.snapshot.processes[index];
  std::vector<Assumption> unknowns;
  Assumption ownerless{AssumptionKind::unknown_owner};
  bool all_depend_on_others = process.all_threads;
  for (ThreadRef ref{index, 0}; ref.thread < process.threads.size(); ++ref.thread) {
    if (has_unknown_owner(report, ref)) ownerless.threads.push_back(ref);
    all_depend_on_others = all_depend_on_others && depends_on_other_threads(report, ref);
  }
  if (!ownerless.threads.empty()) unknowns.push_back(std::move(ownerless));
  if (has_unknown_holder(process)) unknowns.push_back({AssumptionKind::unknown_holder});
  if (all_depend_on_others) unknowns.push_back({AssumptionKind::nobody_to_release});
  return unknowns;
}

}  // namespace unknot
