#include "core/diagnose/progress.h"

#include <algorithm>

namespace unknot {
namespace {

bool waits_for_gil(const Thread& thread) { return thread.wait && thread.wait->kind == WaitKind::gil; }

// The innermost frames, which change when a waiting thread wakes only to wait again.
size_t frames_of_wait(const Thread& thread, const ThreadReading& reading) {
  if (!reading.blocked && !thread.wait) return 0;
  const auto frames = thread.stack.frames();
  const auto& roles = reading.stack->roles;
  size_t count = 0;
  while (count < frames.size() && (roles[count].system || roles[count].blocking)) ++count;
  if (!waits_for_gil(thread)) return count;
  while (count < frames.size() && frames[count].inlined) ++count;
  return count < frames.size() && frames[count].kind == FrameKind::native ? count + 1 : count;
}

size_t native_frames_on_top(const Thread& thread) {
  const auto frames = thread.stack.frames();
  return static_cast<size_t>(std::ranges::find_if(frames, is_python) - frames.begin());
}

// The kernel counts CPU time in ticks of 10 ms, and a single tick can fall on any short wake-up.
bool is_work(const Progress& progress) {
  constexpr double least_seconds = 0.025;
  return progress.cpu_seconds > std::max(least_seconds, busy_cpu_share * progress.seconds);
}

}  // namespace

std::optional<Progress> progress_of(const Report& report, ThreadRef ref) {
  const Process& process = report.process(ref);
  const Thread& thread = report.thread(ref);
  if (process.samples.empty() || !thread.tid) return std::nullopt;
  const size_t depth = thread.stack.frames().size();
  const size_t waiting = frames_of_wait(thread, report.reading(ref));
  const auto outermost = [&](int count) { return std::min(static_cast<size_t>(std::max(count, 0)), depth); };
  Progress progress{.always_runnable = thread.kernel && thread.kernel->state == 'R'};
  for (const Sample& sample : process.samples) {
    const auto later = std::ranges::lower_bound(sample.threads, *thread.tid, {}, &ThreadSample::tid);
    if (later == sample.threads.end() || later->tid != thread.tid) {
      progress.ends = true;
      break;
    }
    progress.seconds = sample.time - process.time.value_or(sample.time);
    if (thread.kernel && thread.kernel->cpu_seconds && later->cpu_seconds)
      progress.cpu_seconds = *later->cpu_seconds - *thread.kernel->cpu_seconds;
    const bool moves = outermost(later->same_places) < depth - waiting ||
                       (waiting == 0 && later->frames != later->same_places);
    progress.moves |= moves;
    // A waiter for the GIL may be caught between two of its waits.
    progress.changes_wait |= !later->same_wait && !waits_for_gil(thread);
    progress.always_runnable &= later->state == 'R';
    progress.steady_frame = std::max(progress.steady_frame, depth - outermost(later->same_calls));
    // Ranks that share a CPU give it up at the same places in each round, so their stacks may never differ.
    if (sample.python_ran && thread.tid == process.pid)
      progress.steady_frame = std::max(progress.steady_frame, native_frames_on_top(thread));
  }
  progress.computes = is_work(progress);
  return progress;
}

bool is_contradicted(const Report& report, const Finding& finding) {
  const bool is_about_locks =
      finding.kind == FindingKind::deadlock || finding.kind == FindingKind::abandoned_lock;
  if (!is_about_locks || finding.certainty != Certainty::likely) return false;
  const auto thread_moves = [&](ThreadRef ref) {
    // A thread may spin while it waits for a pool. Its samples have been judged with that in mind.
    return !report.reading(ref).abandonment && progress_of(report, ref).value_or(Progress()).any();
  };
  if (finding.edges.empty()) return std::ranges::any_of(finding.threads, thread_moves);
  // The thread of an event loop goes on with other tasks, so each actor answers for itself.
  return std::ranges::any_of(finding.edges, [&](const WaitEdge& edge) {
    const Actor& actor = report.graph[edge.from];
    if (actor.kind == ActorKind::thread) return thread_moves(actor.thread());
    return actor.kind == ActorKind::task &&
           std::ranges::any_of(report.snapshot.processes[actor.process].samples, [&](const Sample& sample) {
             return sample.threads.empty() ||
                    std::ranges::binary_search(sample.moved_tasks, report.task(actor).address);
           });
  });
}

}  // namespace unknot
