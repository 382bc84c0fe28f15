#include "cli/run/signal_witness.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "system/proc_files.h"

namespace unknot {
namespace {

constexpr int answer_patience_ms = 200;

struct Question {
  int signal = 0;
  pid_t sender = 0;
};

// Whoever signals unknot by its name or its arguments must not hit the witness too.
void take_own_name() {
  const std::string name = "signal-witness";
  prctl(PR_SET_NAME, name.c_str());
  const size_t room = ProcFiles().read("self/cmdline").value_or("").size();
  if (room == 0) return;
  std::memset(program_invocation_name, 0, room);
  name.copy(program_invocation_name, room - 1);
}

[[noreturn]] void answer_questions(int line) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  take_own_name();
  for (const int64_t number : ProcFiles().numbers_in(getpid(), "fd")) {
    if (number != line) close(static_cast<int>(number));
  }
  for (Question question; recv(line, &question, sizeof question, 0) == sizeof question;) {
    sigset_t asked;
    sigemptyset(&asked);
    sigaddset(&asked, question.signal);
    siginfo_t pending{};
    const timespec at_once{};
    const bool got = sigtimedwait(&asked, &pending, &at_once) > 0 && pending.si_pid == question.sender;
    send(line, &got, sizeof got, MSG_NOSIGNAL);
  }
  _exit(0);
}

}  // namespace

SignalWitness::SignalWitness() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
  line_ = Descriptor(ends[0]);
  const Descriptor far_end(ends[1]);
  pid_ = fork();
  if (pid_ != 0) return;
  line_ = Descriptor();
  answer_questions(far_end.number());
}

SignalWitness::~SignalWitness() {
  // If it has been collected already, its id may be another's.
  if (pid_ <= 0 || waitpid(pid_, nullptr, WNOHANG) != 0) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

bool SignalWitness::also_got(int signal, ProcessId sender) {
  const Question question{signal, static_cast<pid_t>(sender)};
  if (send(line_.number(), &question, sizeof question, MSG_NOSIGNAL) != sizeof question) return false;
  // SIGSTOP may have been sent to the group, and SIGCONT to unknot alone.
  for (pollfd answer{line_.number(), POLLIN, 0}; poll(&answer, 1, answer_patience_ms) == 0;) {
    if (ProcFiles().stat(pid_, pid_).value_or(ThreadStat{}).state == 'T') kill(pid_, SIGCONT);
  }
  bool got = false;
  return recv(line_.number(), &got, sizeof got, 0) == sizeof got && got;
}

}  // namespace unknot
