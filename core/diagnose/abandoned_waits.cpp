#include "core/diagnose/abandoned_waits.h"

#include <algorithm>

#include "core/diagnose/clues.h"
#include "core/diagnose/pool_workers.h"
#include "core/diagnose/progress.h"
#include "core/diagnose/thread_prospects.h"

namespace unknot {
namespace {

using AbandonedBy = Abandonment::Cause;

template <class Predicate>
bool all_other_threads(const Report& report, ThreadRef own, Predicate holds) {
  if (!report.process(own).all_threads) return false;
  for (ThreadRef ref{own.process, 0}; ref.thread < report.readings[own.process].size(); ++ref.thread) {
    if (ref != own && !holds(ref)) return false;
  }
  return true;
}

bool stands_still(const Report& report, ThreadRef ref) {
  return !report.thread(ref).torn && !progress_of(report, ref).value_or(Progress()).any();
}

// The module whose code made the blocking call, unless that is the interpreter.
Text waiting_library(const Clues& clues) {
  for (size_t i = 0; i < clues.native_depth(); ++i) {
    const FrameRole& role = clues.role(i);
    if (role.glue == interpreter_glue || role.releases_gil) break;
    if (!role.system && !role.blocking) return clues.frames()[i].module;
  }
  return {};
}

// The library may have called its caller back, or may be reading a file. Neither waits for its threads.
bool waits_inside_library(const Clues& clues, size_t entry, const Wait* wait) {
  if (wait != nullptr && is_kernel_wait(wait->kind) && wait->kind != WaitKind::poll) return false;
  const Text innermost = waiting_library(clues);
  return innermost == clues.frames()[entry].module ||
         std::ranges::count(clues.frames().subspan(entry), innermost, &Frame::module) == 0 ||
         innermost.empty();
}

// A Python signal handler runs on the main thread, in the middle of a wait of the interpreter's.
bool may_await_signal(const Report& report, ThreadRef ref) {
  return report.process(ref).handles_signals && waiting_library(Clues(report, ref)).empty();
}

// A forked child has only the thread that forked. If a rule knows the library, it is enough that none of its
// threads is here. Otherwise no thread at all may be able to end the wait.
std::optional<Abandonment> pool_left_by_fork(const Report& report, ThreadRef ref) {
  if (!report.process(ref).had_threads || !report.reading(ref).idle_in.empty() ||
      report.reading(ref).stack->member_of != nullptr)
    return std::nullopt;
  const Clues clues(report, ref);
  const Wait* wait = report.wait(ref);
  if (wait != nullptr && is_lock(wait->kind)) return std::nullopt;
  const auto hazard = fork_hazard_of(report, ref);
  if (hazard && !is_python(clues.frames()[hazard->second]) &&
      (hazard->first->spins ||
       (report.reading(ref).blocked && waits_inside_library(clues, hazard->second, wait)))) {
    const Text library = clues.frames()[hazard->second].module;
    const Progress progress = progress_of(report, ref).value_or(Progress());
    const bool is_alone = all_other_threads(report, ref, [&](ThreadRef other) {
      return std::ranges::count(report.thread(other).stack.frames(), library, &Frame::module) == 0;
    });
    if (is_alone && !progress.ends && progress.steady_frame <= hazard->second &&
        (hazard->first->spins || !progress.computes))
      return Abandonment{AbandonedBy::pool_left_by_fork, hazard->first->name};
  }
  // Waiting on an Event is the usual way to sleep until a signal comes.
  const bool waits_for_nobody =
      is_dormant(report, ref) && wait->kind != WaitKind::event && !may_await_signal(report, ref) &&
      stands_still(report, ref) && all_other_threads(report, ref, [&](ThreadRef other) {
        const ThreadReading& reading = report.reading(other);
        return (!reading.idle_in.empty() || reading.heartbeat) && is_passive(report, other);
      });
  if (!waits_for_nobody) return std::nullopt;
  return Abandonment{AbandonedBy::pool_left_by_fork, hazard ? hazard->first->name : waiting_library(clues)};
}

// A task may be on its way between the pool's threads and its workers, so one look at a live process shows
// nothing.
std::optional<Abandonment> dead_worker(const Report& report, ThreadRef ref) {
  const Process& process = report.process(ref);
  const Wait* wait = endless_wait(report, ref);
  const auto pool = wait != nullptr && wait->pool
                        ? std::ranges::find(process.pools, wait->pool, &WorkerPool::address)
                        : process.pools.end();
  if (pool == process.pools.end() || pool->replacements == 0) return std::nullopt;
  const std::vector<ThreadRef> workers = workers_of(report, ref.process, *pool);
  const auto rests = [&](ThreadRef other) {
    return !report.reading(other).idle_in.empty() && stands_still(report, other);
  };
  // One of the pool's own threads may be waiting for the next input, or running a callback.
  const bool helpers_rest = all_other_threads(report, ref, [&](ThreadRef other) {
    return report.reading(other).stack->member_of == nullptr || !report.reading(other).idle_in.empty();
  });
  const bool workers_rest = workers.size() == pool->processes.size() && !process.samples.empty() &&
                            std::ranges::all_of(workers, rests);
  // A core, or a debugger, has no workers to show.
  const bool is_at_rest = process.origin == Origin::core || process.debugger_target.empty();
  if (!helpers_rest || !stands_still(report, ref) || !(workers_rest || (workers.empty() && is_at_rest)))
    return std::nullopt;
  return Abandonment{AbandonedBy::dead_worker, pool->name};
}

// A consumer that is back in get() has had its turn to call task_done().
std::optional<Abandonment> missing_task_done(const Report& report, ThreadRef ref) {
  const Wait* wait = endless_wait(report, ref);
  if (wait == nullptr || !wait->queue || wait->queue->operation != QueueOperation::join ||
      wait->queue->items != 0 || wait->queue->unfinished.value_or(0) <= 0 || !stands_still(report, ref) ||
      may_await_signal(report, ref))
    return std::nullopt;
  const bool nobody_can = all_other_threads(report, ref, [&](ThreadRef other) {
    const Wait* others = endless_wait(report, other);
    const ThreadReading& reading = report.reading(other);
    if (reading.heartbeat) return true;
    if (std::ranges::none_of(report.thread(other).stack.frames(), is_python))
      return !may_call_back(report, other);
    const bool is_between_items =
        others != nullptr &&
        (others->kind == WaitKind::join ||
         (is_dormant(report, other) && others->queue && others->queue->operation != QueueOperation::put));
    return (is_between_items || (!reading.idle_in.empty() && is_passive(report, other))) &&
           stands_still(report, other);
  });
  return nobody_can ? std::optional(Abandonment{AbandonedBy::missing_task_done}) : std::nullopt;
}

std::optional<Abandonment> stopped_at_exit(const Report& report, ThreadRef ref) {
  const Wait* wait = endless_wait(report, ref);
  const auto holder = wait != nullptr && wait->releasers.size() == 1 && !wait->releasers.front().pid &&
                              wait->releasers.front().tid
                          ? report.find_thread(ref.process, *wait->releasers.front().tid)
                          : std::nullopt;
  if (!holder || !Clues(report, *holder).passes_through(Meaning::never_returns)) return std::nullopt;
  return Abandonment{AbandonedBy::stopped_at_exit};
}

}  // namespace

std::optional<std::pair<const ForkHazardRule*, size_t>> fork_hazard_of(const Report& report, ThreadRef ref) {
  const Clues clues(report, ref);
  std::optional<std::pair<const ForkHazardRule*, size_t>> found;
  // The innermost library counts, by its outermost frame: those inside of that change while it spins.
  for (size_t i = 0; i < clues.frames().size() && !(is_python(clues.frames()[i]) && clues.role(i).user);
       ++i) {
    for (const ForkHazardRule& rule : report.rules->fork_hazards) {
      if (!rule.frame.matches(clues.frames()[i])) continue;
      if (!found || (found->first == &rule && !is_python(clues.frames()[i]))) found = {&rule, i};
      break;
    }
  }
  return found;
}

void find_abandoned_waits(Report& report) {
  for (ThreadRef ref; ref.process < report.readings.size(); ++ref.process) {
    if (report.process(ref).origin == Origin::text) continue;
    for (ref.thread = 0; ref.thread < report.readings[ref.process].size(); ++ref.thread) {
      // What is read of its objects after the stop may belong to its next wait.
      if (is_woken(report.thread(ref))) continue;
      std::optional<Abandonment> found;
      for (const auto find : {missing_task_done, dead_worker, stopped_at_exit, pool_left_by_fork}) {
        if (!found) found = find(report, ref);
      }
      report.readings[ref.process][ref.thread].abandonment = found;
    }
  }
}

}  // namespace unknot
