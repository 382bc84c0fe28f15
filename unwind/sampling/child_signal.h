// A tracer learns of a stop by SIGCHLD, which every thread of the program must keep blocked.
#pragma once

#include <chrono>
#include <csignal>

namespace unknot {

inline void await_child_signal(std::chrono::nanoseconds patience) {
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, SIGCHLD);
  const auto seconds = std::chrono::floor<std::chrono::seconds>(patience);
  const timespec timeout{seconds.count(), (patience - seconds).count()};
  sigtimedwait(&only, nullptr, &timeout);
}

}  // namespace unknot
