#include "cli/run/helper_link.h"

#include <fmt/core.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <iostream>

namespace unknot {

Result<void> become_helper() {
  const pid_t helper = fork();
  if (helper < 0) return fail(fmt::format("cannot start the helper: {}", std::strerror(errno)));
  if (helper > 0) _exit(0);
  setsid();  // The process may survive Ctrl-C.
  // Slurm sends these to every process of a job, to announce its end.
  std::signal(SIGUSR1, SIG_IGN);
  std::signal(SIGUSR2, SIG_IGN);
  std::cerr << fmt::format("helper {}\n", getpid());
  char allowed = 0;
  if (read(STDIN_FILENO, &allowed, 1) != 1) return fail("--helper is only for Python's unknot.watch()");
  return {};
}

void announce_readiness() {
  std::cerr << "ready\n";
  dup2(STDOUT_FILENO, STDERR_FILENO);
}

void announce_end() { shutdown(STDIN_FILENO, SHUT_WR); }

}  // namespace unknot
