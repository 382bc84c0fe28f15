#include "core/diagnose/thread_prospects.h"

#include <algorithm>

#include "core/target/system_calls.h"

namespace unknot {
namespace {

bool is_on_shared_futex(const Thread& thread) {
  const auto futex =
      thread.kernel && thread.kernel->system_call ? futex_wait(*thread.kernel->system_call) : std::nullopt;
  return futex && futex->shared;
}

bool runs_python(const Report& report, ThreadRef ref) {
  return std::ranges::any_of(report.thread(ref).stack.frames(), is_python) ||
         std::ranges::any_of(report.reading(ref).stack->roles,
                             [](const FrameRole& role) { return role.glue == interpreter_glue; });
}

}  // namespace

bool is_woken(const Thread& thread) { return thread.wait && thread.wait->woken; }

const Wait* endless_wait(const Report& report, ThreadRef ref) {
  const Wait* wait = report.wait(ref);
  return wait != nullptr && !wait->timed && wait->kind != WaitKind::sleep ? wait : nullptr;
}

bool is_dormant(const Report& report, ThreadRef ref) {
  const Wait* wait = endless_wait(report, ref);
  if (wait == nullptr || !wait->releasers.empty() || !wait->futures.empty() || wait->pool ||
      wait->kind == WaitKind::gil || is_woken(report.thread(ref)))
    return false;
  // A wait in the kernel may be ended from outside, whatever a rule calls it.
  if (const auto& captured = report.thread(ref).wait; captured && is_kernel_wait(captured->kind))
    return false;
  return wait->kind == WaitKind::join ||
         (!is_kernel_wait(wait->kind) && !is_on_shared_futex(report.thread(ref)));
}

bool is_passive(const Report& report, ThreadRef ref) {
  if (is_dormant(report, ref) || report.reading(ref).heartbeat) return true;
  const Wait* wait = report.wait(ref);
  if (report.reading(ref).idle_in.empty() || is_woken(report.thread(ref))) return false;
  // Without a wait, it may just have been handed work. A text shows a spinning pool so too.
  if (wait == nullptr) return report.process(ref).origin == Origin::text;
  // Python's helpers are idle while they watch a pipe, and that is just how they would act.
  return !is_kernel_wait(wait->kind) || !runs_python(report, ref);
}

bool may_call_back(const Report& report, ThreadRef ref) {
  return std::ranges::none_of(report.thread(ref).stack.frames(), is_python) &&
         report.reading(ref).idle_in.empty() && !is_passive(report, ref);
}

bool returns_to_interpreter(const Report& report, ThreadRef ref) {
  if (report.wait(ref) == nullptr) return false;
  const auto frames = report.thread(ref).stack.frames();
  const auto& roles = report.reading(ref).stack->roles;
  for (size_t i = 0; i < frames.size(); ++i) {
    if (is_python(frames[i]) || roles[i].eval_loop || roles[i].releases_gil) return true;
    const bool stripped = frames[i].function.empty() && roles[i].glue == interpreter_glue;
    if (!roles[i].system && !roles[i].blocking && !stripped) return false;
  }
  return false;
}

std::vector<ThreadRef> gil_suspects(const Report& report, size_t process) {
  const Process& shown = report.snapshot.processes[process];
  if (shown.origin != Origin::text) return {};
  std::vector<ThreadRef> suspects;
  std::vector<ThreadRef> asking_again;
  for (ThreadRef ref{process, 0}; ref.thread < shown.threads.size(); ++ref.thread) {
    const std::optional<bool> holds = report.thread(ref).holds_gil;
    if (holds == true) return {ref};
    const Wait* wait = report.wait(ref);
    const ThreadReading& reading = report.reading(ref);
    if (wait != nullptr && wait->kind == WaitKind::gil) {
      if (wait->timed) return {};  // It is being handed over.
      if (reading.asks_for_gil_again) asking_again.push_back(ref);
    } else if (holds != false && reading.idle_in.empty() && !returns_to_interpreter(report, ref) &&
               (runs_python(report, ref) || (wait == nullptr && !reading.stack->blocked_in))) {
      suspects.push_back(ref);
    }
  }
  return suspects.empty() && shown.all_threads ? asking_again : suspects;
}

}  // namespace unknot
