// The second thread of `unknot run`: it looks for stalls, makes the reports, and kills the job if asked to.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <set>
#include <thread>

#include "cli/run/progress_gauge.h"
#include "core/commands/command.h"

namespace unknot {

class Watch {
 public:
  Watch(const RunSettings& settings, ProcessId witness, Tracer& tracer, TracerRequests& requests,
        Console& console);
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch() { thread_.join(); }

  // These are for the tracer's thread, which must serve requests until `has_ended`.
  void ask_for_report();
  void tell_of(const Crash& crash);
  void ask_to_end();
  bool has_ended() const { return has_ended_; }
  bool has_killed() const { return has_killed_; }

 private:
  void keep_watch();
  void carefully(const std::function<void()>& step);
  void look_for_stall();
  void report_stall();
  void note_progress();
  void with_report(const std::string& reason, const std::function<void(const Report&)>& use);
  void report_crash(const Crash& crash);
  void report_kill(const Crash& crash, const std::string& reason);
  void note_death(const Process& process);
  void report_timeout(ProcessId process, const std::string& reason);
  void kill_job();

  const RunSettings& settings_;
  Tracer& tracer_;
  TracerRequests& requests_;
  Console& console_;
  JobReader reader_;
  ProgressGauge gauge_;

  Moment last_look_ = SteadyClock::now();
  Moment next_look_;
  Duration without_progress_{};
  Duration without_doubt_{};  // That the job stands still.
  std::string last_doubt_;
  int looks_without_progress_ = 0;
  bool has_reported_stall_ = false;
  size_t crash_reports_ = 0;
  size_t kills_ = 0;
  std::multimap<std::optional<ProcessId>, Death> deaths_;  // By parent.
  std::set<ProcessId> timed_out_with_;                     // Those that the report of a timeout has covered.

  std::mutex mutex_;
  std::condition_variable news_;
  std::deque<Crash> crashes_;
  bool wants_report_ = false;
  std::atomic<bool> must_end_ = false;
  std::atomic<bool> has_killed_ = false;
  std::atomic<bool> has_ended_ = false;
  std::thread thread_;
};

}  // namespace unknot
