#include "cli/run/tracer.h"

#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <thread>

#include "cli/limits.h"
#include "core/target/debugger_facts.h"
#include "system/access.h"

namespace unknot {
namespace {

using namespace std::chrono_literals;

// Without PTRACE_O_EXITKILL: the job outlives us.
constexpr uintptr_t follow_all =
    PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXIT;
constexpr auto stop_patience = 500ms;  // For the next thread. A starved one must get a CPU first.
constexpr auto time_to_die = 2s;

long trace(__ptrace_request request, ThreadId thread, uintptr_t data = 0) {
  return ptrace(request, static_cast<pid_t>(thread), nullptr, data);
}

template <class Value>
uintptr_t place_of(Value& value) {
  return reinterpret_cast<uintptr_t>(&value);
}

int own_children() { return WNOHANG | (waitid_takes_threads() ? __WALL | __WNOTHREAD : 0); }

void collect(ThreadId thread, int kind) {
  siginfo_t event{};
  waitid(P_PID, thread, &event, kind | own_children());
}

bool is_crash_signal(int signal) {
  constexpr std::array signals{SIGSEGV, SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
  return std::ranges::count(signals, signal) > 0;
}

bool has_signal(std::string_view status, std::string_view set, int signal) {
  return (parse_number<uint64_t>(status_field(status, set), 16).value_or(0) >> (signal - 1) & 1) != 0;
}

// The first process of a PID namespace ignores the signals that are sent to it, and under a tracer all.
bool is_namespaces_init(std::string_view status) { return status_field(status, "NStgid").ends_with("\t1"); }

}  // namespace

Result<void> Tracer::seize() {
  if (!waitid_takes_threads()) return fail("that takes Linux 4.7");
  is_tracing_ = trace(PTRACE_SEIZE, job_, follow_all) == 0;
  if (is_tracing_) return {};
  const std::string reason = std::strerror(errno);
  const auto tracer = tracer_of(files_, job_);
  return fail(tracer ? "it is already traced by " + *tracer : reason);
}

Tracer::Event Tracer::handle_event() {
  siginfo_t event{};
  const int kinds = WEXITED | WSTOPPED | (is_tracing_ ? 0 : WCONTINUED);
  if (waitid(P_ALL, 0, &event, kinds | WNOWAIT | own_children()) != 0 || event.si_pid == 0)
    return Event::none;
  if (event.si_code == CLD_TRAPPED) {
    // A parent also sees the brief stops that another of its threads makes for a report.
    if (!is_tracing_) return Event::not_ours;
    handle_stop(event.si_pid, event.si_status & 0xff, event.si_status >> 8);
  } else if (event.si_code == CLD_STOPPED || event.si_code == CLD_CONTINUED) {
    const bool stops = event.si_code == CLD_STOPPED;
    collect(event.si_pid, stops ? WSTOPPED : WCONTINUED);
    if (event.si_pid == job_) job_stop_ = stops ? std::optional(event.si_status) : std::nullopt;
  } else {
    handle_end(event);
  }
  return Event::handled;
}

void Tracer::handle_end(const siginfo_t& event) {
  const ThreadId thread = event.si_pid;
  if (event.si_code != CLD_EXITED || event.si_status != 0) kill_causes_.note_failure(thread);
  kill_causes_.note_end(thread);
  killed_.erase(thread);
  collect(thread, WEXITED);
  stopped_by_job_control_.erase(thread);
  handled_faults_.erase(thread);
  holds_.erase(thread);  // A process's first thread is the last to be collected.
  for (auto& [process, hold] : holds_) hold.stopped.erase(thread);
  if (thread != job_ || job_end_) return;
  job_end_ = event;
  job_stop_.reset();
}

void Tracer::handle_stop(ThreadId thread, int signal, int event) {
  const Stop stop{.signal = event == 0 ? signal : 0,
                  .by_job_control = event == PTRACE_EVENT_STOP && signal != SIGTRAP};
  if (stop.by_job_control) {
    stopped_by_job_control_.insert(thread);
  } else {
    stopped_by_job_control_.erase(thread);
  }
  if (thread == job_ && !job_end_) job_stop_ = stop.by_job_control ? std::optional(signal) : std::nullopt;
  kill_causes_.note_signal(thread, stop.signal);
  if (is_crash_signal(stop.signal) && holds_for_signal(thread, signal)) return;
  if (event == PTRACE_EVENT_EXIT && holds_for_exit(thread)) return;
  if (Hold* hold = hold_of(thread)) {
    if (event == PTRACE_EVENT_STOP) return keep(*hold, thread, stop);
    // Any stop uses up a request to stop. At the next one, the thread has no signal that could get lost.
    trace(PTRACE_INTERRUPT, thread);
  }
  resume(thread, stop);
}

bool Tracer::holds_for_signal(ThreadId thread, int signal) {
  const std::string status = files_.read(thread, "status").value_or("");
  const auto process = parse_number<ProcessId>(status_field(status, "Tgid"));
  siginfo_t details{};
  if (!process || has_signal(status, "SigIgn", signal) ||
      trace(PTRACE_GETSIGINFO, thread, place_of(details)) != 0)
    return false;
  Crash crash{
      *process,
      received_signal("SIG" + signal_abbreviation(signal), thread,
                      SignalDetails{.code = details.si_code,
                                    .fault_address = Address(reinterpret_cast<uintptr_t>(details.si_addr)),
                                    .sender = details.si_pid})};
  if (!has_signal(status, "SigCgt", signal)) {
    if (details.si_code <= 0 && is_namespaces_init(status)) return false;
    hold_for_crash(crash, {.signal = signal});
    return true;
  }
  // Most handlers either fix the fault or raise it again, which brings us back here. Some just exit.
  if (details.si_code > 0 || details.si_pid == *process) {
    crash.is_exit = true;
    crash.signal.handled = true;
    handled_faults_.insert_or_assign(thread, crash);
  }
  return false;
}

bool Tracer::holds_for_exit(ThreadId thread) {
  const auto fault = handled_faults_.extract(thread);
  uintptr_t message = 0;
  if (trace(PTRACE_GETEVENTMSG, thread, place_of(message)) != 0) return false;
  const auto status = static_cast<int>(message);
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) return holds_for_kill(thread);
  if (!fault || !WIFEXITED(status) || WEXITSTATUS(status) == 0) return false;
  hold_for_crash(fault.mapped(), {});
  return true;
}

// No tracer sees SIGKILL coming, but each thread stops once more as it ends, while its memory is still there.
bool Tracer::holds_for_kill(ThreadId thread) {
  const auto process = files_.process_of(thread);
  if (!process || expects_kills_) return false;
  Hold* hold = holds_.contains(*process) ? &holds_[*process] : nullptr;
  const bool is_first = killed_.insert(*process).second;
  if (hold != nullptr && hold->crash) {
    if (hold->crash->kill) keep(*hold, thread, {});
    return hold->crash->kill.has_value();
  }
  const auto kill = is_first ? kill_causes_.unexpected_kill(*process, thread) : std::nullopt;
  if (!kill) return false;
  hold_for_crash({*process, {.name = Text("SIGKILL"), .tid = thread, .kill = kill}}, {});
  holds_[*process].crash_deadline = SteadyClock::now() + std::chrono::seconds(limits::kill_hold_seconds);
  return true;
}

// The other threads stop at once, as they would have died at once.
void Tracer::hold_for_crash(const Crash& crash, Stop stop) {
  Hold& hold = holds_[crash.process];
  keep(hold, *crash.signal.tid, stop);
  if (hold.crash) return;
  hold.crash = crash.signal;
  hold.crash_deadline = SteadyClock::now() + std::chrono::seconds(limits::crash_hold_seconds);
  for (const ThreadId thread : files_.threads(crash.process)) {
    if (!hold.stopped.contains(thread)) trace(PTRACE_INTERRUPT, thread);
  }
  crashes_.push_back(crash);
}

void Tracer::keep(Hold& hold, ThreadId thread, Stop stop) {
  collect(thread, WSTOPPED);  // Or it would hide all later events.
  hold.stopped[thread] = stop;
}

void Tracer::resume(ThreadId thread, Stop stop) {
  trace(stop.by_job_control ? PTRACE_LISTEN : PTRACE_CONT, thread, stop.signal);
}

Tracer::Hold* Tracer::hold_of(ThreadId thread) {
  for (auto& [process, hold] : holds_) {
    if (tgkill(static_cast<pid_t>(process), static_cast<pid_t>(thread), 0) == 0) return &hold;
  }
  return nullptr;
}

void Tracer::release_if_unneeded(ProcessId process) {
  const auto found = holds_.find(process);
  if (found == holds_.end() || found->second.is_frozen || found->second.crash) return;
  for (const auto& [thread, stop] : found->second.stopped) resume(thread, stop);
  holds_.erase(found);
}

Moment Tracer::next_deadline() const {
  Moment next = kill_causes_.next_count();
  for (const auto& [process, hold] : holds_) {
    if (hold.crash) next = std::min(hold.crash_deadline, next);
  }
  return next;
}

void Tracer::meet_deadlines() {
  kill_causes_.forget_old_oom_kills(job_);
  for (auto next = holds_.begin(); next != holds_.end();) {
    auto& [process, hold] = *next++;
    if (!hold.crash || hold.crash_deadline > SteadyClock::now()) continue;
    hold.crash.reset();
    release_if_unneeded(process);
  }
}

std::vector<FrozenThread> Tracer::stop_all(ProcessId process, const Interruptible& interruptible) {
  holds_[process].is_frozen = true;
  const auto has_stopped = [&](ThreadId thread) {
    const auto hold = holds_.find(process);
    return hold != holds_.end() && hold->second.stopped.contains(thread);
  };
  // A thread that starts from now on is held at its first stop.
  std::vector<FrozenThread> threads;
  std::vector<ThreadId> awaited;
  for (const ThreadId thread : files_.threads(process)) {
    auto stat = files_.stat(process, thread);
    if (!stat || stat->has_ended() || stat->serves_io_uring()) continue;
    threads.push_back({.tid = thread, .name = std::move(stat->name)});
    if (stat->state != 'D') awaited.push_back(thread);
  }
  for (FrozenThread& thread : threads) {
    if (has_stopped(thread.tid)) continue;
    thread.left_asleep = !interruptible.contains(thread.tid) && must_stay_asleep(files_, process, thread.tid);
    if (thread.left_asleep || trace(PTRACE_INTERRUPT, thread.tid) != 0) std::erase(awaited, thread.tid);
  }
  const auto has_ended = [&](ThreadId thread) {
    const auto stat = files_.stat(process, thread);
    return !stat || stat->has_ended();
  };
  for (Moment deadline = SteadyClock::now() + stop_patience;
       !awaited.empty() && SteadyClock::now() < deadline;) {
    const bool is_quiet = handle_event() != Event::handled;
    if (std::erase_if(awaited, has_stopped) > 0) deadline = SteadyClock::now() + stop_patience;
    if (!is_quiet || awaited.empty()) continue;
    if (has_ended(awaited.back())) awaited.pop_back();
    std::this_thread::sleep_for(10us);
  }
  for (FrozenThread& thread : threads) {
    if (has_stopped(thread.tid)) thread.registers = architecture::read_register_set(thread.tid);
  }
  std::erase_if(threads,
                [&](const FrozenThread& thread) { return !thread.registers && has_ended(thread.tid); });
  return threads;
}

std::optional<std::vector<FrozenThread>> Tracer::freeze(ProcessId process,
                                                        const Interruptible& interruptible) {
  const std::string status =
      files_.read(files_.living_thread(process).value_or(process), "status").value_or("");
  if (parse_number<pid_t>(status_field(status, "TracerPid")) != getpid()) return std::nullopt;
  std::vector<FrozenThread> threads;
  requests_.run_on_tracer([&] { threads = stop_all(process, interruptible); });
  return threads;
}

void Tracer::thaw(ProcessId process) {
  requests_.run_on_tracer([&] {
    if (const auto hold = holds_.find(process); hold != holds_.end()) hold->second.is_frozen = false;
    release_if_unneeded(process);
  });
}

std::optional<Signal> Tracer::fatal_signal(ProcessId process) {
  std::optional<Signal> signal;
  requests_.run_on_tracer([&] {
    if (const auto hold = holds_.find(process); hold != holds_.end()) signal = hold->second.crash;
  });
  return signal;
}

// Only the crashed thread goes on. Another might get to exit first, with a status that hides the crash.
void Tracer::let_die(ProcessId process) {
  requests_.run_on_tracer([&] {
    const auto found = holds_.find(process);
    if (found == holds_.end() || !found->second.crash) return;
    Hold& hold = found->second;
    if (hold.crash->kill) {
      hold.crash.reset();
      return release_if_unneeded(process);
    }
    const auto crashed = hold.stopped.extract(*hold.crash->tid);
    if (crashed && is_namespaces_init(files_.read(crashed.key(), "status").value_or(""))) {
      trace(PTRACE_DETACH, crashed.key(), crashed.mapped().signal);
    } else if (crashed) {
      resume(crashed.key(), crashed.mapped());
    }
    hold.crash_deadline = SteadyClock::now() + time_to_die;
  });
}

void Tracer::expect_kills() {
  requests_.run_on_tracer([&] { expects_kills_ = true; });
}

std::unordered_set<ThreadId> Tracer::stopped_threads() {
  std::unordered_set<ThreadId> threads;
  requests_.run_on_tracer([&] { threads = stopped_by_job_control_; });
  return threads;
}

}  // namespace unknot
