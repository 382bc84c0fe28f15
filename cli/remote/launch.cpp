#include "cli/remote/launch.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <optional>
#include <system_error>
#include <thread>

#include "cli/limits.h"
#include "system/descriptor.h"

namespace unknot {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

std::atomic<int> deferred_signal = 0;

struct Pipe {
  Pipe() {
    std::array<int, 2> ends{-1, -1};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) error = errno;
    ours = Descriptor(ends[0]);
    theirs = Descriptor(ends[1]);
  }

  Descriptor ours;
  Descriptor theirs;
  int error = 0;
};

std::vector<char*> pointers_to(const Words& words) {
  std::vector<char*> pointers;
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

// The leader of a session of its own, so that one signal reaches all that it starts.
class Child {
 public:
  Child() = default;
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  // On SIGTERM srun ends its step on the node. On SIGKILL it could not.
  ~Child() {
    if (pid_ == 0) return;
    if (!status()) {
      kill(-pid_, SIGTERM);
      const auto deadline = Clock::now() + milliseconds(limits::launcher_grace_ms);
      while (!status() && Clock::now() < deadline) std::this_thread::sleep_for(milliseconds(10));
    }
    kill(-pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }

  // Gives 0 or an errno.
  int start(const Words& command, const Words& environment, const char* input, Pipe& output, Pipe& errors) {
    Pipe failure;
    if (const int error = std::max({output.error, errors.error, failure.error}); error != 0) return error;
    const std::vector<char*> arguments = pointers_to(command);
    const std::vector<char*> variables = pointers_to(environment);
    // Not posix_spawn, which starts no session before glibc 2.26.
    const pid_t pid = fork();
    if (pid < 0) return errno;
    int error = 0;
    if (pid == 0) {
      setsid();
      dup2(output.theirs.number(), STDOUT_FILENO);
      dup2(errors.theirs.number(), STDERR_FILENO);
      close(STDIN_FILENO);
      if (open(input, O_RDONLY) == STDIN_FILENO)
        execvpe(arguments.front(), arguments.data(), variables.data());
      error = errno;
      _exit(write(failure.theirs.number(), &error, sizeof error) < 0 ? 127 : 126);
    }
    pid_ = pid;
    failure.theirs = {};
    TEMP_FAILURE_RETRY(read(failure.ours.number(), &error, sizeof error));  // An exec closes the pipe.
    output.theirs = {};
    errors.theirs = {};
    return error;
  }

  // Nothing while it runs. It stays a zombie, so that its id is not given out while we may signal it.
  std::optional<int> status() const {
    siginfo_t info{};
    if (waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) != 0) return 0;  // SIGCHLD is ignored.
    if (info.si_pid == 0) return std::nullopt;
    return info.si_code == CLD_EXITED ? info.si_status : 128 + info.si_status;
  }

 private:
  pid_t pid_ = 0;
};

std::string_view read_some(pollfd& pipe, std::span<char> buffer) {
  if (pipe.revents == 0) return {};
  const ssize_t count = read(pipe.fd, buffer.data(), buffer.size());
  if (count == 0 || (count < 0 && errno != EINTR)) pipe.fd = -1;
  return {buffer.data(), static_cast<size_t>(std::max<ssize_t>(count, 0))};
}

}  // namespace

Launch launch(const Words& command, const Words& environment, Deadline deadline,
              const std::function<bool(std::string_view)>& take_output, const char* input) {
  Pipe output;
  Pipe errors;
  Child child;
  if (const int error = child.start(command, environment, input, output, errors); error != 0) {
    return {.end = Launch::End::not_started,
            .errors =
                fmt::format("cannot start {}: {}", command.front(), std::generic_category().message(error))};
  }
  Launch result;
  std::vector<char> buffer(64 * limits::KiB);
  std::array<pollfd, 2> pipes{{{output.ours.number(), POLLIN}, {errors.ours.number(), POLLIN}}};
  while (result.end == Launch::End::exited) {
    // The pipes' end is no sign: a shared ssh connection keeps them open long after.
    const auto status = child.status();
    const bool is_ending = pipes[0].fd < 0 && pipes[1].fd < 0;
    const int ready = poll(pipes.data(), pipes.size(), status ? 0 : is_ending ? 2 : 50);
    if (status && ready == 0) return {.status = *status, .errors = std::move(result.errors)};
    if (ready > 0) {
      append_to_tail(result.errors, read_some(pipes[1], buffer));
      if (!take_output(read_some(pipes[0], buffer))) result.end = Launch::End::output_refused;
    }
    if (Clock::now() >= deadline) result.end = Launch::End::timed_out;
    if (InterruptionGuard::interrupted()) result.end = Launch::End::interrupted;
  }
  return result;
}

InterruptionGuard::InterruptionGuard() {
  struct sigaction hold{};
  hold.sa_handler = [](int signal) { deferred_signal = signal; };
  hold.sa_flags = SA_RESTART;
  for (size_t i = 0; i < signals.size(); ++i) {
    sigaction(signals[i], nullptr, &before_[i]);
    if (before_[i].sa_handler != SIG_IGN) sigaction(signals[i], &hold, nullptr);
  }
}

InterruptionGuard::~InterruptionGuard() {
  for (size_t i = 0; i < signals.size(); ++i) sigaction(signals[i], &before_[i], nullptr);
  if (const int signal = deferred_signal.exchange(0); signal != 0) raise(signal);
}

bool InterruptionGuard::interrupted() { return deferred_signal != 0; }

void append_to_tail(std::string& tail, std::string_view more) {
  tail += more.substr(more.size() - std::min(more.size(), limits::launcher_error_bytes));
  tail.erase(0, tail.size() - std::min(tail.size(), limits::launcher_error_bytes));
}

Words own_environment() {
  Words variables;
  for (char** variable = environ; *variable != nullptr; ++variable) variables.emplace_back(*variable);
  return variables;
}

}  // namespace unknot
