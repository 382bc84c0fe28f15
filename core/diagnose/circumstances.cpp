#include "core/diagnose/circumstances.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/diagnose/abandoned_waits.h"
#include "core/diagnose/abandoned_words.h"
#include "core/diagnose/clues.h"
#include "core/diagnose/lock_owners.h"
#include "core/diagnose/progress.h"
#include "core/wording/frame_words.h"
#include "core/wording/task_words.h"
#include "core/wording/thread_words.h"

namespace unknot {
namespace {

struct Interruption {
  std::string_view by;  // "a signal handler"
  size_t frame = 0;     // The outermost that belongs to it.
};

std::optional<Interruption> interruption_of(const Report& report, ThreadRef ref) {
  const Clues clues(report, ref);
  const auto callback = report.wait(ref)->callback;
  for (size_t i = 0; i < clues.frames().size(); ++i) {
    if (callback && std::cmp_equal(callback->frame, i))
      return Interruption{
          callback->kind == CallbackKind::signal_handler ? "a signal handler" : "a weakref callback", i};
    if (clues.frames()[i].signal_trampoline && i > 0) return Interruption{"a signal handler", i - 1};
    if (!clues.means(i, Meaning::interrupts)) continue;
    // A native frame of the interpreter stands for the Python function that it called.
    size_t own = i;
    while (own > 0 && !is_python(clues.frames()[own])) --own;
    return Interruption{clues.role(i).clue->text.view(), own};
  }
  // py-bt only says that the collector runs. A function that it has entered again is on the stack twice.
  const auto frames = clues.frames();
  constexpr size_t lock_frames = 3;
  for (size_t inner = 0;
       report.thread(ref).collecting_garbage && inner < std::min(frames.size(), lock_frames); ++inner) {
    for (size_t outer = inner + 1; is_python(frames[inner]) && outer < frames.size(); ++outer) {
      if (frames[outer].function == frames[inner].function && frames[outer].file == frames[inner].file)
        return Interruption{"code that the garbage collector runs", outer - 1};
    }
  }
  return std::nullopt;
}

// Whether the lock was taken by the code that was interrupted, as far as its holder's frame is known.
bool is_held_outside(const Report& report, ThreadRef ref, size_t frame) {
  const std::vector<PlainLock>& locks = report.process(ref).plain_locks;
  const auto lock = std::ranges::find(locks, report.wait(ref)->address, &PlainLock::address);
  const LockUse* holder = lock != locks.end() ? holder_of(*lock) : nullptr;
  return holder == nullptr ||
         std::ranges::any_of(report.thread(ref).stack.frames().subspan(frame + 1), [&](const Frame& outer) {
           return outer.function == holder->function && outer.file == holder->file;
         });
}

void add_reentry(const Report& report, Finding& finding) {
  const ThreadRef ref = finding.threads.front();
  const Wait* wait = report.wait(ref);
  const bool is_proven =
      finding.kind == FindingKind::deadlock && finding.threads.size() == 1 && !finding.about_tasks;
  const bool is_possible = finding.kind == FindingKind::blocked && wait != nullptr && wait->releasers.empty();
  // multiprocessing's locks are semaphores, and its queues have some.
  const bool takes_lock =
      wait != nullptr && (is_program_lock(wait->kind) || wait->kind == WaitKind::semaphore ||
                          (wait->kind == WaitKind::queue && !wait->queue));
  if (!takes_lock || !(is_proven || is_possible)) return;
  const auto interruption = interruption_of(report, ref);
  if (!interruption || !is_held_outside(report, ref, interruption->frame)) return;
  const Clues clues(report, ref);
  const auto interrupted = clues.python_caller(interruption->frame + 1);
  finding.summary += is_proven ? fmt::format(": {} takes it again", interruption->by)
                               : fmt::format(", inside {}", interruption->by);
  finding.is_inconclusive = is_possible;
  finding.evidence.push_back(
      fmt::format("{} is {}{}{}", clues.named(interruption->frame), interruption->by,
                  interrupted ? ", called in the middle of " + clues.named(*interrupted) : "",
                  is_proven ? "." : ". If that code holds the lock, the thread waits for itself."));
  finding.remedy = fmt::format(
      "Take no lock in {}, which can run at any point: set a flag or use queue.SimpleQueue.put, and do the "
      "work later. "
      "An RLock also avoids the hang, if it is safe to enter that code twice.",
      interruption->by);
}

void add_exit(const Report& report, Finding& finding) {
  for (ThreadRef ref{finding.threads.front().process, 0}; ref.thread < report.readings[ref.process].size();
       ++ref.thread) {
    const Clues clues(report, ref);
    if (clues.shuts_down() || !clues.passes_through(Meaning::exits)) continue;
    size_t step = 0;
    while (!clues.means(step, Meaning::exits)) ++step;
    const auto& abandonment = report.reading(finding.threads.front()).abandonment;
    if (!abandonment || abandonment->cause != Abandonment::Cause::stopped_at_exit)
      finding.summary = "at exit, " + finding.summary;
    finding.evidence.push_back(fmt::format("The program has ended, and {} is {}.",
                                           thread_in_words(report, ref), clues.role(step).clue->text.view()));
    const Wait* wait = report.wait(ref);
    if (finding.kind == FindingKind::abandoned_lock && !report.reading(ref).abandonment)
      finding.evidence.emplace_back(
          "During shutdown, Python ends any other thread that asks for the GIL, whatever locks that holds.");
    if (wait != nullptr && !is_kernel_wait(wait->kind))
      finding.remedy =
          "Stop and join daemon and native threads before the interpreter exits: close the library's objects "
          "yourself, or do so in an atexit function.";
    return;
  }
}

// A text does not show whether the parent had threads, so this is no more than a hint.
void add_possible_fork(const Report& report, Finding& finding) {
  const ThreadRef ref = finding.threads.front();
  const auto hazard = report.process(ref).origin == Origin::text ? fork_hazard_of(report, ref) : std::nullopt;
  const std::string place = hazard ? fork_place(report, ref) : "";
  if (place.empty()) return;
  const std::string_view library = hazard->first->name.view();
  finding.kind = FindingKind::blocked;
  finding.is_inconclusive = true;
  finding.summary = fmt::format("a forked child waits in {}, in {}", library, Clues(report, ref).place());
  finding.evidence = {
      "It was forked at " + place,
      fmt::format("If the parent had used {} by then, its threads stayed there, and this wait never ends.",
                  library)};
  finding.remedy = spawn_remedy;
}

// The hub of gevent is the loop itself.
void add_blocked_loop(const Report& report, Finding& finding) {
  const size_t index = finding.threads.front().process;
  const auto& tasks = report.snapshot.processes[index].tasks;
  for (const Task& task : tasks ? std::span(*tasks) : std::span<const Task>()) {
    const auto ref =
        task.state == TaskState::running && task.tid ? report.find_thread(index, *task.tid) : std::nullopt;
    const Frame* own = ref ? users_frame(task, *report.rules) : nullptr;
    if (own == nullptr || (task.greenlet && any_matches(report.rules->installed, *own))) continue;
    const Clues clues(report, *ref);
    const auto caller = clues.python_caller(0);
    const Wait* wait = report.wait(*ref);
    const auto progress = progress_of(report, *ref);
    const bool stays = progress ? !progress->ends && progress->steady_frame <= caller.value_or(0) &&
                                      (progress->computes || !progress->changes_wait)
                                : wait != nullptr && wait->kind != WaitKind::gil;
    const auto in_loop = [&](const Task& other) {
      return other.loop == task.loop && other.state != TaskState::running &&
             users_frame(other, *report.rules) != nullptr;
    };
    const bool has_loop = !task.greenlet || std::ranges::any_of(*tasks, [](const Task& other) {
      return other.greenlet && other.timed.has_value();
    });
    const auto waiting = static_cast<size_t>(std::ranges::count_if(*tasks, in_loop));
    if (!caller || !stays || waiting == 0 || !has_loop) continue;
    finding.evidence.insert(finding.evidence.begin(), capitalised(finding.summary) + ".");
    finding.summary = fmt::format("{} {} blocks its event loop in the synchronous call {}, while {} wait{}",
                                  task_noun(task), task_name(task.name), thread_whereabouts(report, *ref),
                                  counted(waiting, "other " + task_noun(task)), waiting == 1 ? "s" : "");
    finding.remedy = task.greenlet ? "Use gevent's version of that call (gevent.monkey.patch_all() first of "
                                     "all), or run it in gevent's thread pool."
                                   : "Use an async version of that call, or move it off the loop with `await "
                                     "asyncio.to_thread(...)`.";
    finding.about_tasks = true;
    return;
  }
}

}  // namespace

void add_circumstances(Report& report) {
  if (is_recording(report.snapshot)) return;
  for (Finding& finding : report.findings) {
    const bool is_hang = finding.kind == FindingKind::deadlock || finding.kind == FindingKind::abandoned_lock;
    if (finding.threads.empty() || (finding.is_fault() && !is_hang)) continue;
    add_reentry(report, finding);
    if (finding.kind != FindingKind::busy) add_exit(report, finding);
    if (is_hang) continue;
    add_possible_fork(report, finding);
    add_blocked_loop(report, finding);
  }
}

}  // namespace unknot
