#include "cli/run/signal_relay.h"

#include <fcntl.h>
#include <unistd.h>

#include <bit>

#include "cli/run/job_start.h"

namespace unknot {
namespace {

using namespace std::chrono_literals;

// Slurm and systemd signal every process of a job, one after the other. Also, the job's other processes need
// their tracer for a moment to stop.
constexpr auto time_for_the_others = 50ms;
// A program may answer Ctrl-Z by tidying up, and then send itself SIGSTOP.
constexpr auto time_to_tidy_up = 5s;

bool is_job_control_stop(int signal) { return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU; }

// The kernel discards a pending stop signal at SIGCONT, and the other way round. That may also take one from
// the witness, so that it looks like one for unknot alone.
bool cancels(int later, int earlier) {
  return later == SIGCONT ? is_job_control_stop(earlier) : is_job_control_stop(later) && earlier == SIGCONT;
}

bool has_terminal() {
  const Descriptor terminal(open("/dev/tty", O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC));
  return terminal && tcgetpgrp(terminal.number()) == getpgrp();
}

bool take_pending(int signal) {
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  const timespec at_once{};
  return sigtimedwait(&only, nullptr, &at_once) > 0;
}

}  // namespace

SignalRelay::SignalRelay(ProcessId job, int report_signal)
    : job_(static_cast<pid_t>(job)), report_signal_(report_signal) {
  sigset_t all;
  sigfillset(&all);
  signals_ = Descriptor(signalfd(-1, &all, SFD_NONBLOCK | SFD_CLOEXEC));
}

std::optional<Moment> SignalRelay::next_deadline() const {
  if (delayed_.empty()) return stop_due_;
  return std::min(delayed_.front().due, stop_due_.value_or(Moment::max()));
}

bool SignalRelay::relay() {
  bool wants_report = false;
  for (signalfd_siginfo details{}; read(signals_.number(), &details, sizeof details) == sizeof details;) {
    const auto signal = static_cast<int>(details.ssi_signo);
    // Our own writes may cause SIGPIPE or SIGXFSZ.
    if (signal == SIGCHLD || static_cast<pid_t>(details.ssi_pid) == getpid()) continue;
    if (signal == report_signal_) {
      wants_report = true;
    } else {
      receive(details);
    }
  }
  while (!delayed_.empty() && delayed_.front().due <= SteadyClock::now()) {
    pass_on(delayed_.front().details, went_to_group(delayed_.front().details));
    delayed_.pop_front();
  }
  return wants_report;
}

void SignalRelay::receive(const signalfd_siginfo& details) {
  const auto signal = static_cast<int>(details.ssi_signo);
  const Moment now = SteadyClock::now();
  if (is_job_control_stop(signal)) {
    asked_to_stop_ = now;
    followed_stop_ = false;
  } else if (signal == SIGCONT) {
    asked_to_stop_.reset();
    stop_due_.reset();
  }
  std::erase_if(delayed_, [&](const Delayed& each) {
    return cancels(signal, static_cast<int>(each.details.ssi_signo));
  });
  if (!went_to_group(details)) return delayed_.push_back({details, now + time_for_the_others});
  pass_on(details, true);
  // `timeout` signals its child, and then the group.
  std::erase_if(delayed_, [&](const Delayed& each) {
    return signal < SIGRTMIN && each.details.ssi_signo == details.ssi_signo &&
           each.details.ssi_pid == details.ssi_pid;
  });
}

bool SignalRelay::went_to_group(const signalfd_siginfo& details) {
  const auto signal = static_cast<int>(details.ssi_signo);
  if (!witness_.also_got(signal, details.ssi_pid)) return false;
  // Two in quick succession may have been one for the witness.
  if (signal < SIGRTMIN && take_pending(signal)) witness_.also_got(signal, details.ssi_pid);
  return true;
}

void SignalRelay::pass_on(const signalfd_siginfo& details, bool went_to_group) const {
  if (!job_) return;
  const auto signal = static_cast<int>(details.ssi_signo);
  if (went_to_group) {
    // Without unknot, a job that makes itself a group's leader would mostly have been that already.
    if (const pid_t group = getpgid(*job_); group != getpgrp()) kill(group == *job_ ? -group : *job_, signal);
  } else if (details.ssi_code == SI_QUEUE) {
    sigqueue(*job_, signal, std::bit_cast<sigval>(details.ssi_ptr));
  } else {
    kill(*job_, signal);
  }
}

void SignalRelay::follow_stop(std::optional<int> signal) {
  if (!signal) {
    followed_stop_ = false;
    stop_due_.reset();
    return;
  }
  if (followed_stop_) return;
  const Moment now = SteadyClock::now();
  if (!stop_due_) stop_due_ = now + time_for_the_others;
  if (now < *stop_due_) return;
  stop_due_.reset();
  followed_stop_ = true;
  // Whoever stops only the job will continue only the job, and that needs a tracer that runs.
  const bool is_ours_too = *signal == SIGSTOP ? asked_to_stop_ && now - *asked_to_stop_ < time_to_tidy_up
                                              : asked_to_stop_ || has_terminal();
  if (is_ours_too) suffer(*signal == SIGSTOP ? SIGTSTP : *signal);
}

}  // namespace unknot
