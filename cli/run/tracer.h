// Waits for the job's processes and, if it traces them, keeps them going: it passes each signal on, keeps job
// control's stops, and holds a process that a signal is about to end.
//
// As in unwind/live/freeze.h, a stop is looked at and not collected, so that the kernel still has the signal
// if we die. System calls are not traced: a thread stops only to get a signal, to make a thread or
// process, or to end.
#pragma once

#include <csignal>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "cli/run/kill_causes.h"
#include "cli/run/settings.h"
#include "cli/run/tracer_requests.h"
#include "unwind/live/freeze.h"

namespace unknot {

struct Crash {
  ProcessId process = 0;
  Signal signal;
  // The process exits, some time after a handler ran for the signal. Only its stack tells whether that is
  // why.
  bool is_exit = false;
};

class Tracer final : public StandingTracer {
 public:
  enum class Event : uint8_t { none, handled, not_ours };

  Tracer(ProcessId job, TracerRequests& requests) : job_(job), requests_(requests) {}

  // These are for the thread that started the job.
  Result<void> seize();
  Event handle_event();
  void meet_deadlines();
  Moment next_deadline() const;
  // Each process stays held until `let_die`.
  std::vector<Crash> take_crashes() { return std::exchange(crashes_, {}); }
  std::optional<int> job_stop() const { return job_stop_; }
  const std::optional<siginfo_t>& job_end() const { return job_end_; }

  // These are for other threads.
  std::optional<std::vector<FrozenThread>> freeze(ProcessId process,
                                                  const Interruptible& interruptible) override;
  void thaw(ProcessId process) override;
  std::optional<Signal> fatal_signal(ProcessId process) override;
  void let_die(ProcessId process);
  // From now on, no process is held for its SIGKILL.
  void expect_kills();
  // By job control. /proc shows them as stopped by their tracer.
  std::unordered_set<ThreadId> stopped_threads();

 private:
  struct Stop {
    int signal = 0;  // That the thread is about to get.
    bool by_job_control = false;
  };
  struct Hold {
    std::unordered_map<ThreadId, Stop> stopped;
    bool is_frozen = false;
    std::optional<Signal> crash;
    Moment crash_deadline;
  };

  void handle_end(const siginfo_t& event);
  void handle_stop(ThreadId thread, int signal, int event);
  bool holds_for_signal(ThreadId thread, int signal);
  bool holds_for_exit(ThreadId thread);
  bool holds_for_kill(ThreadId thread);
  void hold_for_crash(const Crash& crash, Stop stop);
  static void keep(Hold& hold, ThreadId thread, Stop stop);
  static void resume(ThreadId thread, Stop stop);
  Hold* hold_of(ThreadId thread);
  void release_if_unneeded(ProcessId process);
  std::vector<FrozenThread> stop_all(ProcessId process, const Interruptible& interruptible);

  ProcessId job_;
  TracerRequests& requests_;
  ProcFiles files_;
  bool is_tracing_ = false;
  std::optional<int> job_stop_;
  std::optional<siginfo_t> job_end_;
  std::map<ProcessId, Hold> holds_;
  std::unordered_set<ThreadId> stopped_by_job_control_;
  std::unordered_map<ThreadId, Crash> handled_faults_;
  std::vector<Crash> crashes_;
  KillCauses kill_causes_;
  std::unordered_set<ProcessId> killed_;  // Those whose SIGKILL has been judged.
  bool expects_kills_ = false;
};

}  // namespace unknot
