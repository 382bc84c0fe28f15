#include "cli/run/job_start.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <iostream>

#include "cli/live_reader.h"
#include "core/base/unicode.h"
#include "system/proc_files.h"

namespace unknot {
namespace {

// As in a shell.
constexpr int cannot_run = 126;
constexpr int not_found = 127;
constexpr int ended_by_signal = 128;

[[noreturn]] void become_job(const RunSettings& settings, const sigset_t& mask, int gate) {
  char nothing = 0;
  while (read(gate, &nothing, 1) < 0 && errno == EINTR) continue;
  for (int signal = 1; signal <= SIGRTMAX; ++signal) {
    struct sigaction action{};
    const bool ignored = sigismember(&settings.ignored_signals, signal) == 1;
    // Setting an action anew could discard a signal that is pending.
    if (sigaction(signal, nullptr, &action) == 0 && action.sa_handler != (ignored ? SIG_IGN : SIG_DFL))
      std::signal(signal, ignored ? SIG_IGN : SIG_DFL);
  }
  sigprocmask(SIG_SETMASK, &mask, nullptr);
  std::vector<std::string> command = settings.command;
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  execvp(words.front(), words.data());
  const int error = errno;
  std::cerr << fmt::format("unknot: cannot run {}: {}\n", printable(command.front()), std::strerror(error));
  _exit(error == ENOENT ? not_found : cannot_run);
}

// Or one of our own descriptors would get that number. For the job they stay closed.
void fill_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDWR | O_CLOEXEC);
  }
}

void give_up_inherited_descriptors() {
  if (const Descriptor nothing(open("/dev/null", O_RDWR | O_CLOEXEC)); nothing) {
    dup2(nothing.number(), STDIN_FILENO);
    dup2(nothing.number(), STDOUT_FILENO);
  }
  for (const int64_t listed : ProcFiles().numbers_in(getpid(), "fd")) {
    const auto number = static_cast<int>(listed);
    if (number > STDERR_FILENO && fcntl(number, F_GETFD) == 0) close(number);
  }
}

}  // namespace

Result<GatedJob> start_job(const RunSettings& settings) {
  const auto failure = [] { return fail(fmt::format("cannot start the job: {}", std::strerror(errno))); };
  fill_closed_streams();
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return failure();
  const Descriptor waiting_end(ends[0]);
  GatedJob job{.gate = Descriptor(ends[1])};
  sigset_t all;
  sigset_t inherited;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, &inherited);
  std::signal(SIGCHLD, SIG_DFL);  // If it were ignored, the kernel would keep no exit status.
  // Orphans stay our descendants: we can find them, and may read them under ptrace_scope 1.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  job.pid = fork();
  if (job.pid < 0) return failure();
  if (job.pid == 0) {
    job.gate = Descriptor();
    become_job(settings, inherited, waiting_end.number());
  }
  give_up_inherited_descriptors();
  allow_many_open_files();
  return job;
}

void suffer(int signal) {
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  std::signal(signal, SIG_DFL);
  raise(signal);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  pthread_sigmask(SIG_BLOCK, &only, nullptr);
}

ExitStatus end_like(const siginfo_t& job_end) {
  if (job_end.si_code == CLD_EXITED) return static_cast<ExitStatus>(job_end.si_status);
  // A core of unknot would replace the job's.
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  prctl(PR_SET_DUMPABLE, 0);
  suffer(job_end.si_status);
  // A container's first process cannot signal itself.
  return static_cast<ExitStatus>(ended_by_signal + job_end.si_status);
}

}  // namespace unknot
