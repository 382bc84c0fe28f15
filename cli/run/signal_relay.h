// Passes the signals that unknot gets on to the job, each once, and stops unknot along with the job.
#pragma once

#include <sys/signalfd.h>

#include <deque>
#include <optional>

#include "cli/run/settings.h"
#include "cli/run/signal_witness.h"

namespace unknot {

class SignalRelay {
 public:
  // As for SignalWitness.
  SignalRelay(ProcessId job, int report_signal);

  int descriptor() const { return signals_.number(); }
  ProcessId witness() const { return witness_.pid(); }
  // When `relay` or `follow_stop` has something to do, even if no signal comes.
  std::optional<Moment> next_deadline() const;

  // Says whether a report was asked for.
  bool relay();
  // `signal` is the one by which the job is stopped now. A shell sees only unknot, so unknot stops too.
  void follow_stop(std::optional<int> signal);
  // Its id may soon be another's.
  void forget_job() { job_.reset(); }

 private:
  struct Delayed {
    signalfd_siginfo details;
    Moment due;
  };

  void receive(const signalfd_siginfo& details);
  bool went_to_group(const signalfd_siginfo& details);
  void pass_on(const signalfd_siginfo& details, bool went_to_group) const;

  std::optional<pid_t> job_;
  int report_signal_;
  SignalWitness witness_;
  Descriptor signals_;
  std::deque<Delayed> delayed_;
  std::optional<Moment> asked_to_stop_;
  std::optional<Moment> stop_due_;
  bool followed_stop_ = false;
};

}  // namespace unknot
