#include "core/diagnose/activity.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include <set>
#include "core/diagnose/causes.h"
#include "core/diagnose/clues.h"
#include "core/diagnose/pool_workers.h"
#include "core/diagnose/progress.h"
#include "core/diagnose/signal_origin.h"
#include "core/diagnose/unknowns.h"
#include "core/reading/frame_place.h"
#include "core/reading/job_reading.h"
#include "core/wording/actor_words.h"
#include "core/wording/frame_words.h"
#include "core/wording/thread_words.h"
#include "core/wording/wait_words.h"

namespace unknot {
namespace {

constexpr size_t most_threads_named = 3;

enum class State : uint8_t { runs, wakes, unknown, waits, idles };

struct Activity {
  ThreadRef ref;
  std::optional<Progress> progress;
  State state = State::unknown;
  bool is_main = false;
};

Clues clues_of(const Report& report, ThreadRef ref) { return {report, ref, interrupted_frame(report, ref)}; }

bool is_stopped_by_signal(const Report& report, ThreadRef ref) {
  const auto& kernel = report.thread(ref).kernel;
  return kernel && kernel->state == 'T';
}

State state_in_one_sample(const Report& report, ThreadRef ref) {
  const Thread& thread = report.thread(ref);
  const Clues clues = clues_of(report, ref);
  const char kernel = thread.kernel ? thread.kernel->state : '?';
  if (!report.reading(ref).idle_in.empty()) return State::idles;
  if (report.wait(ref) != nullptr || clues.sleeps() || kernel == 'T' || kernel == 'D') return State::waits;
  if (clues.find(Meaning::awaits_work)) return State::waits;
  if (kernel == 'R') return State::runs;
  if (report.reading(ref).blocked) return State::waits;
  if (clues.frames().empty() || (clues.frames()[0].after_gap && report.process(ref).origin == Origin::text))
    return State::unknown;
  return clues.frames()[0].kind == FrameKind::native || thread.holds_gil == true ? State::runs
                                                                                 : State::unknown;
}

// The GPU's driver spins while it waits, and its own frames change.
bool stays_in_driver(const Clues& clues, const Progress& progress) {
  for (size_t i = progress.steady_frame; i < clues.native_depth(); ++i) {
    if (clues.means(i, Meaning::awaits_work)) return true;
  }
  return false;
}

// The driver's inner functions have no names, or only those of what it imports.
std::optional<size_t> gpu_call(const Clues& clues) {
  for (size_t i = 0; i < clues.native_depth(); ++i) {
    if (clues.means(i, Meaning::awaits_work) && !clues.role(i).clue->frame.function.empty()) return i;
  }
  return clues.find(Meaning::awaits_work);
}

// A heartbeat that wakes now and then does not make a hung process busy. The main thread's steps do.
Activity activity_of(const Report& report, ThreadRef ref) {
  Activity activity{ref, progress_of(report, ref), state_in_one_sample(report, ref),
                    is_main_thread(report, ref)};
  const auto& progress = activity.progress;
  if (!progress || progress->ends || stays_in_driver(Clues(report, ref), *progress)) return activity;
  if (progress->computes || progress->always_runnable || (progress->moves && activity.is_main)) {
    activity.state = State::runs;
  } else if (activity.state != State::idles) {
    activity.state = progress->moves ? State::wakes : State::waits;
  }
  return activity;
}

// Lower tells more about the process.
auto interest(const Report& report, const Activity& activity) {
  const bool runs = activity.state == State::runs;
  const ThreadReading& reading = report.reading(activity.ref);
  const bool has_user_code = std::ranges::any_of(reading.stack->roles, &FrameRole::user);
  const bool is_helper = !reading.idle_in.empty() || (reading.stack->member_of != nullptr && !has_user_code);
  // A healthy thread seldom waits for a lock, and often for anything else.
  const Wait* wait = report.wait(activity.ref);
  const bool awaits_lock = wait != nullptr && is_program_lock(wait->kind);
  return std::tuple(!runs, is_helper, runs && activity.progress ? -activity.progress->cpu_seconds : 0,
                    !activity.is_main, !awaits_lock, activity.state, !has_user_code,
                    report.thread(activity.ref).number);
}

std::string percent_of_cpu(const Progress& progress) {
  const double share = progress.seconds > 0 ? progress.cpu_seconds / progress.seconds : 0;
  return fmt::format("{:.0f}% of a CPU", std::clamp(share, 0.0, 1.0) * 100);
}

std::string what_it_does(const Report& report, const Activity& activity) {
  const ThreadRef ref = activity.ref;
  const Clues clues = clues_of(report, ref);
  if (activity.state == State::unknown) return "is in " + clues.place();
  if (activity.state >= State::waits) {
    if (const auto call = gpu_call(clues))
      return fmt::format("waits in {}, in {}", clues.role(*call).clue->text.view(), clues.place(*call));
    const bool is_handling = clues.frames().size() < report.thread(ref).stack.frames().size();
    const std::string wait = wait_words(report, ref);
    return (wait.empty() ? "waits in " : wait + ", in ") +
           (is_handling ? clues.place() : thread_whereabouts(report, ref));
  }
  if (!activity.progress || activity.progress->ends) return "runs in " + clues.place() + clues.step();
  const Progress& progress = *activity.progress;
  std::string pace = progress.computes ? "uses " + percent_of_cpu(progress) : "moves";
  if (!report.reading(ref).idle_in.empty())
    return fmt::format("{} as one of the {}", pace, report.reading(ref).idle_in.view());
  // Every program stays in its start-up frames.
  const auto steady = std::span(report.reading(ref).stack->roles).subspan(progress.steady_frame);
  if (std::ranges::all_of(steady, [](const FrameRole& role) { return role.system || !role.glue.empty(); }))
    return pace;
  return fmt::format("{}, and never leaves {}", pace, Clues(report, ref).call(progress.steady_frame));
}

class ProcessActivity {
 public:
  ProcessActivity(const Report& report, size_t index)
      : report_(report), process_(report.snapshot.processes[index]) {
    for (ThreadRef ref{index, 0}; ref.thread < process_.threads.size(); ++ref.thread)
      threads_.push_back(activity_of(report, ref));
    std::vector<decltype(interest(report, {}))> interests;
    interests.reserve(threads_.size());
    for (const Activity& activity : threads_) interests.push_back(interest(report, activity));
    std::ranges::sort(threads_, {},
                      [&](const Activity& a) { return std::pair(interests[a.ref.thread], a.ref.thread); });
  }

  const Activity& lead() const { return threads_.front(); }
  FindingKind kind() const {
    return lead().state == State::runs && stop_reason().empty() ? FindingKind::busy : FindingKind::blocked;
  }

  Finding finding() const {
    const bool is_measured = lead().progress && !lead().progress->ends;
    Finding finding{.kind = kind(),
                    .certainty = is_measured ? Certainty::proven : Certainty::likely,
                    .summary = thread_in_words(report_, lead().ref) + " " + what_it_does(report_, lead()),
                    .remedy = std::string(remedy()),
                    .threads = {lead().ref}};
    add_unknowns(finding);
    add_signal(finding.evidence);
    add_lead(finding);
    add_others(finding);
    add_remedy_for_text(finding);
    if (kind() == FindingKind::blocked) take_remedy_of_wait(clues_of(report_, lead().ref), finding);
    add_gil_waiters(finding);
    if (const std::string reason = stop_reason(); !reason.empty()) {
      finding.summary =
          fmt::format("{} was in {}, and the text reports: {}", thread_in_words(report_, lead().ref),
                      clues_of(report_, lead().ref).place(), headline(reason));
      finding.remedy =
          "The stacks do not show the cause of that. Look at the lines before it, or run the program under "
          "`unknot run`.";
      finding.is_inconclusive = true;
    }
    if (is_stopped_by_signal(report_, lead().ref)) {
      finding.summary = "the process is stopped by a signal, in " + clues_of(report_, lead().ref).place();
      finding.remedy = "Send it SIGCONT, or use `fg` in its shell.";
    }
    return finding;
  }

  // The main thread is done, and the interpreter will not exit before its non-daemon threads have.
  std::optional<Finding> shutdown() const {
    const auto main = std::ranges::find_if(threads_, [&](const Activity& a) {
      return a.state == State::waits && Clues(report_, a.ref).shuts_down();
    });
    if (main == threads_.end()) return std::nullopt;
    const Wait* wait = report_.wait(main->ref);
    const auto awaited = std::ranges::find_if(threads_, [&](const Activity& other) {
      return wait != nullptr && !wait->releasers.empty() && wait->releasers.front().tid &&
             wait->releasers.front().tid == report_.thread(other.ref).tid;
    });
    const bool is_known = awaited != threads_.end();
    Finding finding{
        .certainty = is_known ? wait->releasers.front().certainty : Certainty::likely,
        .summary = "shutdown waits for a non-daemon thread",
        .evidence = {"The main program has ended, and Python joins such threads before it exits."},
        .remedy =
            "Tell the thread to stop and join it, shut its executor down, or start it with daemon=True.",
        .threads = {is_known ? awaited->ref : main->ref}};
    if (is_known) {
      finding.summary +=
          ": " + thread_in_words(report_, awaited->ref) + " " + what_it_does(report_, *awaited);
      clues_of(report_, awaited->ref).add_python_line(finding.evidence);
    }
    for (const Activity& other : threads_) {
      if (!is_known && &other != &*main && finding.evidence.size() <= most_threads_named)
        finding.evidence.push_back(sentence(other));
    }
    add_signal(finding.evidence);
    return finding;
  }

 private:
  // Why a thread of a text that seems to run does so no longer. Ctrl-C and attaching are only ways to look.
  std::string stop_reason() const {
    if (process_.origin != Origin::text || (lead().state != State::runs && lead().state != State::unknown))
      return "";
    const bool has_stopped =
        process_.signal && process_.signal->name != "SIGSTOP" && process_.signal->name != "SIGINT";
    return has_stopped ? signal_words(*process_.signal) : process_.error_line;
  }

  std::string sentence(const Activity& activity) const {
    return threads_title(report_, {&activity.ref, 1}) + " " + what_it_does(report_, activity) + ".";
  }

  std::string basis() const {
    if (!process_.all_threads) return " in the threads that are shown";
    if (process_.samples.empty()) return " in this one sample";
    const Sample& last = process_.samples.back();
    return fmt::format(" in {} samples over {:.1f} s{}", process_.samples.size() + 1,
                       last.time - process_.time.value_or(last.time),
                       last.threads.empty() ? ", in which the process exited" : "");
  }

  std::string_view remedy() const {
    if (lead().state == State::unknown)
      return "This input does not show whether it runs or waits. `unknot why PID` on the live process does.";
    if (process_.samples.empty())
      return "One sample cannot tell slow from stuck. `unknot why PID` in a shell takes several.";
    return kind() == FindingKind::busy
               ? "If it should be done by now, look for an endless loop or slow work in that call."
               : "If it should be working, look at what it waits for; --samples and --interval watch longer.";
  }

  // The text lacks the other side of these waits.
  void add_remedy_for_text(Finding& finding) const {
    if (process_.origin != Origin::text) return;
    const Wait* wait = report_.wait(lead().ref);
    if (const auto collective = wait_in_frames(report_, lead().ref); collective && !collective->is_indirect) {
      finding.evidence.emplace_back(
          "It is in a collective, or a send or receive, and so waits for other ranks.");
      finding.remedy =
          "The cause is probably in another rank. Give unknot the stacks of all ranks, or run `unknot job`.";
    } else if (wait != nullptr && wait->kind == WaitKind::join) {
      finding.remedy =
          "Find out what the joined thread does: get the stacks of all threads, as `unknot PID` does.";
    }
  }

  void add_signal(std::vector<std::string>& evidence) const {
    if (!process_.signal || process_.signal->name == "SIGSTOP") return;
    const bool was_sent = std::ranges::any_of(threads_, [&](const Activity& activity) {
      return report_.reading(activity.ref).signalled && signal_was_sent(report_, activity.ref);
    });
    if (was_sent)
      evidence.push_back(process_.signal->name.str() + " came from outside, so this is not a crash.");
  }

  void add_lead(Finding& finding) const {
    std::vector<std::string>& evidence = finding.evidence;
    const ThreadRef ref = lead().ref;
    const auto& progress = lead().progress;
    if (lead().state == State::runs && progress && !progress->ends) {
      evidence.push_back(fmt::format("Its stack {}; in the first sample it is in {}.",
                                     progress->moves ? "changes" : "is the same each time",
                                     thread_whereabouts(report_, ref)));
    }
    const bool has_cause = lead().state == State::waits && !chain_from(report_, ref).empty();
    has_cause ? add_causes(report_, ref, finding) : clues_of(report_, ref).add_python_line(evidence);
  }

  void add_unknowns(Finding& finding) const {
    finding.assumptions = unknowns_in(report_, lead().ref.process);
    finding.is_inconclusive = !finding.assumptions.empty() || lead().state == State::unknown;
    for (const Assumption& unknown : finding.assumptions) {
      finding.evidence.push_back(assumption_words(report_, unknown));
      finding.remedy =
          unknown.kind == AssumptionKind::nobody_to_release
              ? "Find who should have ended this wait: a thread that has died, a task that is queued behind "
                "its own waiter, or the holder of a Lock that was taken without `with`."
          : unknown.kind == AssumptionKind::others_may_act
              ? "If those threads never end these waits, it is a deadlock: let one side go first."
              : "Find the code that takes this lock, and check that every way out of it releases the lock.";
    }
    finding.evidence.push_back(
        (finding.is_inconclusive ? "Nothing proves a fault" : "No deadlock, crash or other fault was found") +
        basis() + ".");
  }

  // One call that keeps the GIL stops all of Python, however healthy it is by itself.
  void add_gil_waiters(Finding& finding) const {
    const auto holder = std::ranges::find_if(threads_, [&](const Activity& activity) {
      return report_.thread(activity.ref).holds_gil == true && activity.state >= State::waits;
    });
    if (holder == threads_.end()) return;
    const Wait* held_in = report_.wait(holder->ref);
    if (held_in == nullptr || !is_kernel_wait(held_in->kind)) return;
    const auto waiters = static_cast<size_t>(std::ranges::count_if(threads_, [&](const Activity& activity) {
      const Wait* wait = report_.wait(activity.ref);
      return wait != nullptr && wait->kind == WaitKind::gil;
    }));
    if (waiters == 0) return;
    finding.evidence.push_back(
        fmt::format("{} keeps the GIL from {} while it {}.", threads_title(report_, {&holder->ref, 1}),
                    counted(waiters, "other thread"), wait_words(report_, holder->ref)));
    finding.remedy = "Release the GIL before this native wait, so that the other threads can run meanwhile.";
  }

  void add_others(Finding& finding) const {
    std::vector<std::string>& evidence = finding.evidence;
    std::map<State, size_t> counts;
    size_t named = 0;
    for (const Activity& other : std::span(threads_).subspan(1)) {
      const bool stands_out = other.is_main || other.state <= State::wakes;
      const bool is_cause =
          std::ranges::count(finding.edges, report_.graph.actor_of(other.ref), &WaitEdge::to) > 0;
      if (is_cause) {
        ++named;
      } else if (stands_out && (other.is_main || named < most_threads_named)) {
        ++named;
        evidence.push_back(sentence(other));
      } else {
        ++counts[other.state];
      }
    }
    const size_t rest = threads_.size() - 1 - named;
    const size_t resting = counts[State::waits] + counts[State::idles];
    if (resting == 0) return;
    const std::string who = resting < rest ? fmt::format("{} of the other {} threads", resting, rest)
                            : rest == 1    ? "The other thread"
                                           : fmt::format("The other {} threads", rest);
    evidence.push_back(who + (resting == 1 ? " is" : " are") + " idle or waiting.");
  }

  const Report& report_;
  const Process& process_;
  std::vector<Activity> threads_;  // The most telling first.
};

size_t hash_of_places(const Stack& stack) {
  size_t hash = 0;
  for (const Frame& frame : stack.frames()) hash = mix_hash(hash, FramePlace::Hash()(FramePlace(frame)));
  return hash;
}

void add_waiter(const Report& report, const AwaitedWorker& worker, Finding& finding) {
  const Actor& pool = report.graph[worker.pool];
  const std::string_view name = report.snapshot.processes[pool.process].pools[pool.index].name.view();
  const ThreadRef own = finding.threads.front();
  if (is_main_thread(report, own) && !is_stopped_by_signal(report, own))
    finding.summary =
        fmt::format("pool worker {} {}", report.process(own).pid.value_or(0), what_thread_does(report, own));
  finding.evidence.insert(
      finding.evidence.begin(),
      fmt::format("{} waits for this worker's {}, in {}.", threads_title(report, {&worker.waiter, 1}), name,
                  thread_whereabouts(report, worker.waiter)));
  finding.edges.insert(finding.edges.begin(), worker.edges.begin(), worker.edges.end());
}

}  // namespace

void take_remedy_of_wait(const Clues& clues, Finding& finding) {
  for (size_t i = 0; i < clues.frames().size() && !(is_python(clues.frames()[i]) && clues.role(i).user);
       ++i) {
    if (clues.means(i, Meaning::sleeps) && !clues.role(i).clue->remedy.empty())
      finding.remedy = clues.role(i).clue->remedy.str();
  }
}

std::string what_thread_does(const Report& report, ThreadRef ref) {
  return what_it_does(report, activity_of(report, ref));
}

std::vector<Finding> find_activity(const Report& report) {
  if (!report.findings.empty()) return {};
  std::vector<Finding> findings;
  const std::map<size_t, AwaitedWorker> workers = awaited_workers(report);
  const std::set<size_t> idle = idle_workers(report);
  std::map<std::tuple<FindingKind, size_t, std::string_view>, size_t> known;
  for (size_t index = 0; index < report.readings.size(); ++index) {
    if (report.readings[index].empty() || is_bystander(report, index) || idle.contains(index)) continue;
    const ProcessActivity process(report, index);
    const ThreadRef lead = process.lead().ref;
    const auto worker = workers.find(index);
    // The workers of one pool run the same code on different files.
    const Wait* wait = worker != workers.end() ? report.wait(lead) : nullptr;
    const auto [same, is_new] = known.try_emplace(
        {process.kind(), hash_of_places(report.thread(lead).stack), wait != nullptr ? wait->name.view() : ""},
        findings.size());
    if (!is_new) {
      findings[same->second].threads.push_back(lead);
      continue;
    }
    auto shutdown = process.shutdown();
    Finding& finding = findings.emplace_back(shutdown ? *std::move(shutdown) : process.finding());
    if (worker != workers.end()) add_waiter(report, worker->second, finding);
  }
  // A worker explains its parent's wait, and one that stands still more so than one that works.
  std::ranges::stable_sort(findings, {}, [&](const Finding& finding) {
    const bool is_worker = workers.contains(finding.threads.front().process);
    const Wait* wait = is_worker ? report.wait(finding.threads.front()) : nullptr;
    // A text may start with the last few threads of an earlier dump.
    const ThreadRef lead = finding.threads.front();
    const bool is_helper = report.process(lead).origin == Origin::text && !is_main_thread(report, lead) &&
                           std::ranges::none_of(report.reading(lead).stack->roles, &FrameRole::user);
    return std::tuple(is_helper, !is_worker, is_worker == (finding.kind == FindingKind::busy),
                      wait != nullptr && wait->timed);
  });
  for (Finding& finding : findings) {
    if (finding.threads.size() > 1)
      finding.evidence.push_back("The same holds for " + threads_title(report, finding.threads) + ".");
  }
  return findings;
}

}  // namespace unknot
