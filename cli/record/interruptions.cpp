#include "cli/record/interruptions.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <array>

namespace unknot {

Interruptions::Interruptions() {
  sigset_t taken;
  sigemptyset(&taken);
  for (const int signal : {SIGINT, SIGTERM, SIGTSTP}) sigaddset(&taken, signal);
  // A blocked signal arrives even under nohup.
  struct sigaction on_hangup{};
  sigaction(SIGHUP, nullptr, &on_hangup);
  if (on_hangup.sa_handler != SIG_IGN) sigaddset(&taken, SIGHUP);
  signals_ = Descriptor(signalfd(-1, &taken, SFD_NONBLOCK | SFD_CLOEXEC));
  // The sampler's thread waits for the first.
  for (const int signal : {SIGCHLD, SIGTTIN, SIGTTOU}) sigaddset(&taken, signal);
  std::signal(SIGCHLD, SIG_DFL);
  pthread_sigmask(SIG_BLOCK, &taken, &inherited_);
}

Interruptions::~Interruptions() {
  // A second Ctrl-C must not take the report away.
  while (await(SteadyClock::now()) != Event::none) continue;
  pthread_sigmask(SIG_SETMASK, &inherited_, nullptr);
}

Interruptions::Event Interruptions::await(Moment deadline, int input) {
  std::array<pollfd, 2> sources{{{signals_.number(), POLLIN, 0}, {input, POLLIN, 0}}};
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - SteadyClock::now());
  poll(sources.data(), sources.size(), static_cast<int>(std::max<int64_t>(left.count(), 0)));
  if (signalfd_siginfo signal{}; read(signals_.number(), &signal, sizeof signal) > 0) {
    has_had_ctrl_c_ |= signal.ssi_signo == SIGINT;
    return signal.ssi_signo == SIGTSTP ? Event::suspension : Event::end;
  }
  return sources[1].revents != 0 ? Event::input : Event::none;
}

}  // namespace unknot
