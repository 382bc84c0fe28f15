// Running ssh, srun or another launcher to its end, whatever it does.
#pragma once

#include <array>
#include <chrono>
#include <csignal>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace unknot {

using Words = std::vector<std::string>;
using Deadline = std::chrono::steady_clock::time_point;

inline Deadline deadline_in(double seconds) {
  return Deadline::clock::now() +
         std::chrono::duration_cast<Deadline::duration>(std::chrono::duration<double>(seconds));
}

struct Launch {
  enum class End : uint8_t { exited, not_started, timed_out, output_refused, interrupted };

  End end = End::exited;
  int status = 0;      // As a shell gives it.
  std::string errors;  // The end of its standard error, or why it was not started.
};

// `take_output` gets the standard output piece by piece, and may refuse more. The launcher reads the file
// `input`, has no terminal to ask questions on, and leaves no process behind. An InterruptionGuard must be
// alive.
Launch launch(const Words& command, const Words& environment, Deadline deadline,
              const std::function<bool(std::string_view)>& take_output, const char* input = "/dev/null");

// Holds back Ctrl-C and its like, which end each launch instead. The signal takes effect when the guard ends.
class InterruptionGuard {
 public:
  InterruptionGuard();
  InterruptionGuard(const InterruptionGuard&) = delete;
  InterruptionGuard& operator=(const InterruptionGuard&) = delete;
  ~InterruptionGuard();

  static bool interrupted();

 private:
  static constexpr std::array signals{SIGINT, SIGTERM, SIGHUP, SIGQUIT};

  std::array<struct sigaction, signals.size()> before_{};
};

// Keeps the last few lines' worth of all that was added.
void append_to_tail(std::string& tail, std::string_view more);

Words own_environment();

}  // namespace unknot
