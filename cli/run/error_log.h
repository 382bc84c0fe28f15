// Standard error for `unknot run` and `watch`. It may be a pipe that nobody reads, and the job must still be
// watched, ended and waited for.
#pragma once

#include <memory>
#include <ostream>
#include <sstream>

#include "core/commands/command.h"

namespace unknot {

// A thread of its own writes each message, and has this thread's signal mask. Whoever sends one waits a
// moment for that, so that it usually comes in order with the job's own output.
class ErrorLog : private std::stringbuf {
 public:
  explicit ErrorLog(const Console& original);
  ErrorLog(const ErrorLog&) = delete;
  ErrorLog& operator=(const ErrorLog&) = delete;
  ~ErrorLog() override;

  Console& console() { return console_; }

 private:
  struct Queue;

  int sync() override;

  std::shared_ptr<Queue> queue_;
  std::ostream stream_{this};
  Console console_;
};

}  // namespace unknot
