// What the user asks of `unknot run` or `watch`, and how durations and signals are written.
#pragma once

#include <chrono>
#include <csignal>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/result.h"
#include "core/capture/capture.h"
#include "core/commands/command.h"
#include "core/rules/rules.h"
#include "unwind/debug_info/debug_files.h"

namespace unknot {

using SteadyClock = std::chrono::steady_clock;
using Moment = SteadyClock::time_point;
using Duration = SteadyClock::duration;

inline constexpr auto killed_for_stall = static_cast<ExitStatus>(124);  // As timeout(1) has it.

struct RunSettings {
  std::vector<std::string> command;
  std::optional<ProcessId> watched;  // In place of a command.
  Duration stall{};                  // Zero: stalls are not looked for.
  bool kill = false;
  Duration grace{};  // From SIGTERM to SIGKILL.
  int report_signal = 0;
  bool trace = true;
  std::string folder;
  CaptureOptions capture;
  DebugSearch search;
  Rules rules;
  sigset_t ignored_signals{};  // As unknot inherited them.
};

// "90", "0.5", "90s", "5m", "1h30m". `option` is for the error.
Result<Duration> parse_duration(std::string_view text, std::string_view option);
std::string duration_words(Duration duration);
inline double in_seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

// "USR2", "sigusr2", "12" or "RTMIN+1", of a signal that unknot can keep for itself.
Result<int> parse_report_signal(std::string_view text);
// As `kill` takes it: "USR2", or the number of one that has no name.
std::string signal_abbreviation(int signal);

}  // namespace unknot
