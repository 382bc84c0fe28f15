#include "cli/record/started_command.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

#include "cli/job/process_table.h"
#include "cli/run/settings.h"

namespace unknot {

Result<std::unique_ptr<StartedCommand>> StartedCommand::start(std::vector<std::string> words,
                                                              const sigset_t& mask, bool shares_terminal) {
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  // Orphans stay our descendants, so that we may read them under ptrace_scope 1.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &mask);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (!shares_terminal) posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
  }
  pid_t pid = 0;
  const int error = posix_spawnp(&pid, arguments.front(), &actions, &attributes, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) return fail(fmt::format("cannot run {}: {}", words.front(), std::strerror(error)));
  return std::make_unique<StartedCommand>(pid);
}

bool StartedCommand::has_ended() const { return !ProcFiles().living_thread(pid_); }

void StartedCommand::collect_orphans() const {
  for (siginfo_t event{}; waitid(P_ALL, 0, &event, WEXITED | WNOHANG | WNOWAIT) == 0; event = {}) {
    if (event.si_pid == 0 || event.si_pid == pid_ || event.si_code == CLD_TRAPPED) return;
    waitid(P_PID, event.si_pid, &event, WEXITED | WNOHANG);
  }
}

std::string StartedCommand::end() {
  if (pid_ == 0) return "";
  const bool runs = !has_ended();
  const auto pid = static_cast<pid_t>(std::exchange(pid_, 0));
  if (runs) {
    for (const ProcessId process : ProcessTable().tree(getpid())) kill(static_cast<pid_t>(process), SIGTERM);
    return "";
  }
  int status = 0;
  if (waitpid(pid, &status, 0) != pid || status == 0) return "";
  return WIFEXITED(status) ? fmt::format("the command ended with status {}", WEXITSTATUS(status))
                           : fmt::format("SIG{} ended the command", signal_abbreviation(WTERMSIG(status)));
}

}  // namespace unknot
