// A process of our own for `doctor` to try things on.
#pragma once

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

namespace unknot {

// A child that sleeps until it goes out of scope.
class Sleeper {
 public:
  // With `allows_siblings`, our other descendants may trace it under ptrace_scope 1.
  explicit Sleeper(bool allows_siblings = false) {
    if (pid_ != 0) return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (allows_siblings) prctl(PR_SET_PTRACER, parent_);
    while (getppid() == parent_) pause();
    _exit(0);
  }
  Sleeper(const Sleeper&) = delete;
  Sleeper& operator=(const Sleeper&) = delete;
  ~Sleeper() {
    if (pid_ < 0) return;
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }

  pid_t pid() const { return pid_; }

 private:
  pid_t parent_ = getpid();
  pid_t pid_ = fork();
};

}  // namespace unknot
