#include "cli/run/watch.h"

#include <fmt/core.h>

#include <algorithm>
#include <ostream>

#include "cli/limits.h"
#include "cli/run/report_folder.h"
#include "core/base/clock.h"
#include "core/base/unicode.h"
#include "core/diagnose/analyse.h"
#include "core/diagnose/job/job_findings.h"
#include "core/reading/job_reading.h"
#include "core/wording/columns.h"
#include "system/access.h"

namespace unknot {
namespace {

using namespace std::chrono_literals;

constexpr size_t command_width = 60;
constexpr int looks_per_stall = 10;
constexpr int fewest_looks = 4;
constexpr Duration shortest_pause = 50ms;
constexpr Duration time_for_sigkill = 10s;

// A handler's frames are still there if it exited, and long gone if the program had lived on.
bool exits_from_handler(const Snapshot& snapshot, const Crash& crash) {
  return std::ranges::any_of(snapshot.processes.front().threads, [&](const Thread& thread) {
    return thread.tid == crash.signal.tid &&
           std::ranges::any_of(thread.stack.frames(), &Frame::signal_trampoline);
  });
}

// Of PyTorch's threads, only those that watch over a group's unfinished works abort the process.
bool is_watchdog_abort(const Process& process) {
  return process.signal && process.signal->name == "SIGABRT" && process.signal->tid != process.pid &&
         std::ranges::any_of(process.process_groups,
                             [](const ProcessGroup& group) { return group.works && !group.works->empty(); });
}

bool has_timed_out(const Report& report) {
  return report.job && std::ranges::any_of(report.job->ranks, &RankReading::has_timed_out);
}

}  // namespace

Watch::Watch(const RunSettings& settings, ProcessId witness, Tracer& tracer, TracerRequests& requests,
             Console& console)
    : settings_(settings),
      tracer_(tracer),
      requests_(requests),
      console_(console),
      reader_(settings, witness, tracer),
      gauge_(reader_, settings.rules),
      next_look_(settings.stall > Duration::zero() ? last_look_ + settings.stall / looks_per_stall
                                                   : Moment::max()),
      thread_([this] { keep_watch(); }) {
  const std::string name = std::string(report_signal_mark) + signal_abbreviation(settings.report_signal);
  pthread_setname_np(thread_.native_handle(), name.c_str());
}

void Watch::ask_for_report() {
  const std::lock_guard lock(mutex_);
  wants_report_ = true;
  news_.notify_one();
}

void Watch::tell_of(const Crash& crash) {
  const std::lock_guard lock(mutex_);
  crashes_.push_back(crash);
  news_.notify_one();
}

void Watch::ask_to_end() {
  const std::lock_guard lock(mutex_);
  must_end_ = true;
  news_.notify_one();
}

void Watch::keep_watch() {
  while (!has_killed_) {
    std::unique_lock lock(mutex_);
    news_.wait_until(lock, next_look_, [&] { return !crashes_.empty() || wants_report_ || must_end_; });
    const auto crashes = std::exchange(crashes_, {});
    const bool wants_report = std::exchange(wants_report_, false);
    if (must_end_ && crashes.empty()) break;
    lock.unlock();
    for (const Crash& crash : crashes) {
      carefully([&] { report_crash(crash); });
      tracer_.let_die(crash.process);
    }
    if (wants_report) {
      const std::string reason =
          fmt::format("SIG{} asks for a report", signal_abbreviation(settings_.report_signal));
      carefully([&] {
        with_report(reason, [&](const Report& report) {
          publish(report, settings_.folder, "signal", reason, console_);
        });
      });
    }
    if (!must_end_ && SteadyClock::now() >= next_look_) carefully([&] { look_for_stall(); });
  }
  requests_.run_on_tracer([&] { has_ended_ = true; });
}

// The job's signals and exit status must get through, whatever becomes of a report.
void Watch::carefully(const std::function<void()>& step) {
  try {
    step();
  } catch (const std::exception& error) {
    print_warning(console_, fmt::format("the job could not be read: {}", error.what()));
  }
}

void Watch::look_for_stall() {
  const Duration pause = std::max(settings_.stall / looks_per_stall, shortest_pause);
  const Moment start = SteadyClock::now();
  // A look that comes late means that we were suspended, and the job with us.
  const Moment due = std::exchange(next_look_, start + pause);
  const bool makes_progress = gauge_.shows_progress();
  const Moment end = SteadyClock::now();
  const Duration watched = std::min(start, due + pause) - last_look_ + std::min(end - start, 2 * pause);
  last_look_ = end;
  // A healthy job is left in peace for longer.
  next_look_ = end + (makes_progress ? 2 * pause : pause);
  if (makes_progress) return note_progress();
  without_progress_ += watched;
  looks_without_progress_ = std::min(looks_without_progress_ + 1, fewest_looks);
  const bool was_in_doubt = without_doubt_ < settings_.stall;
  without_doubt_ = gauge_.doubt().empty() ? without_doubt_ + watched : Duration::zero();
  if (!gauge_.doubt().empty()) last_doubt_ = gauge_.doubt();
  if (must_end_ || without_progress_ < settings_.stall || looks_without_progress_ < fewest_looks) return;
  const bool may_be_ended_now = settings_.kill && was_in_doubt && without_doubt_ >= settings_.stall;
  if (!has_reported_stall_ || may_be_ended_now) report_stall();
}

// Ending a job takes evidence that it stands still: a fault, or a whole --stall of looks without a doubt.
void Watch::report_stall() {
  bool has_gone_on = false;
  bool stands_still = without_doubt_ >= settings_.stall;
  carefully([&] {
    const std::string reason =
        fmt::format("the job has made no progress for {}", duration_words(settings_.stall));
    with_report(reason, [&](const Report& report) {
      // Its samples take seconds, in which a long step may end.
      has_gone_on = job_advances(report);
      stands_still |= shows_standstill(report);
      if (!has_gone_on) publish(report, settings_.folder, "stall", reason, console_);
    });
  });
  if (has_gone_on) return note_progress();
  has_reported_stall_ = true;
  if (!settings_.kill || must_end_) return;
  if (stands_still) return kill_job();
  console_.err << fmt::format("unknot: --kill did not end the job: {}\n", printable(last_doubt_));
}

void Watch::note_progress() {
  if (has_reported_stall_) console_.err << "unknot: the job makes progress again\n";
  without_progress_ = without_doubt_ = {};
  looks_without_progress_ = 0;
  has_reported_stall_ = false;
}

void Watch::with_report(const std::string& reason, const std::function<void(const Report&)>& use) {
  auto snapshot = reader_.read_job();
  gauge_.overlook_stops();
  if (!snapshot) return print_warning(console_, fmt::format("{}, but {}", reason, snapshot.error().cause));
  gauge_.looks().add_profiles_to(*snapshot);
  for (Process& process : snapshot->processes) {
    for (auto [each, end] = deaths_.equal_range(process.pid); each != end; ++each)
      process.deaths.push_back(each->second);
  }
  use(analyse(*snapshot, settings_.rules));
}

void Watch::report_crash(const Crash& crash) {
  const std::string reason =
      fmt::format("process {} is terminated by {}", crash.process, crash.signal.name.view());
  if (crash.signal.kill && crash.signal.kill->by_oom_killer != true) {
    if (++kills_ <= limits::kill_reports) return report_kill(crash, reason);
    if (kills_ == limits::kill_reports + 1)
      print_warning(console_,
                    fmt::format("{}; no more than {} such kills get a report", reason, limits::kill_reports));
    return;
  }
  if (crash_reports_ >= limits::crash_reports) {
    if (!crash.is_exit)
      print_warning(console_,
                    fmt::format("{}; no more than {} crashes get a report", reason, limits::crash_reports));
    return;
  }
  if (crash.signal.kill) {
    ++crash_reports_;
    return report_kill(crash, reason);
  }
  const auto snapshot = reader_.read_crashed(crash.process);
  if (crash.is_exit && (!snapshot || !exits_from_handler(*snapshot, crash))) return;
  if (!snapshot) return print_warning(console_, fmt::format("{}, but {}", reason, snapshot.error().cause));
  if (is_watchdog_abort(snapshot->processes.front())) return report_timeout(crash.process, reason);
  ++crash_reports_;
  note_death(snapshot->processes.front());
  publish(analyse(*snapshot, settings_.rules), settings_.folder, "crash", reason, console_);
}

// Its memory may be wanted urgently, or gone already.
void Watch::report_kill(const Crash& crash, const std::string& reason) {
  auto snapshot = reader_.read_crashed(crash.process);
  tracer_.let_die(crash.process);
  if (!snapshot)
    snapshot = Snapshot{{{.pid = crash.process, .all_threads = false}}, {snapshot.error().cause}};
  Process& process = snapshot->processes.front();
  process.signal = crash.signal;
  process.signal->tid.reset();  // It is for all threads.
  note_death(process);
  publish(analyse(*snapshot, settings_.rules), settings_.folder, "crash", reason, console_);
}

void Watch::note_death(const Process& process) {
  if (!process.signal) return;
  deaths_.emplace(process.parent,
                  Death{*process.pid, process.rank, Text(cut_end(process.command, command_width)),
                        process.signal->name, seconds_since_1970()});
}

// The rank that gives up first is a victim, and the ranks' watchdogs all give up at about the same time.
void Watch::report_timeout(ProcessId process, const std::string& reason) {
  if (timed_out_with_.contains(process)) return;
  ++crash_reports_;
  with_report(reason, [&](const Report& report) {
    for (const Process& each :
         has_timed_out(report) ? std::span(report.snapshot.processes) : std::span<const Process>()) {
      if (each.pid) timed_out_with_.insert(*each.pid);
    }
    publish(report, settings_.folder, "crash", reason, console_);
  });
}

void Watch::kill_job() {
  has_killed_ = true;
  tracer_.expect_kills();
  const auto send = [&](int signal) {
    for (const ProcessId process : reader_.processes_with_orphans())
      kill(static_cast<pid_t>(process), signal);
  };
  const auto ends_within = [&](Duration patience, const std::function<void()>& meanwhile) {
    for (const Moment deadline = SteadyClock::now() + patience; !reader_.processes_with_orphans().empty();) {
      if (SteadyClock::now() >= deadline) return false;
      meanwhile();
      std::this_thread::sleep_for(shortest_pause);
    }
    return true;
  };
  console_.err << "unknot: ending the job with SIGTERM\n";
  send(SIGTERM);
  send(SIGCONT);
  if (ends_within(settings_.grace, [] {})) return;
  console_.err << fmt::format("unknot: it still runs after {}: sending SIGKILL\n",
                              duration_words(settings_.grace));
  if (!ends_within(time_for_sigkill, [&] { send(SIGKILL); }))
    print_warning(console_, "some of the job's processes are stuck in the kernel, or belong to another user");
}

}  // namespace unknot
