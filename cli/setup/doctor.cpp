#include "cli/setup/doctor.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <memory>
#include <ostream>

#include "cli/setup/check.h"
#include "cli/setup/plugins.h"
#include "core/base/unicode.h"

namespace unknot {
namespace {

constexpr double usual_patience_seconds = 60;
constexpr double longest_patience_seconds = 3600;

Result<ExitStatus> examine(double patience, Console& console) {
  if (!(patience > 0 && patience <= longest_patience_seconds))
    return fail_usage(fmt::format("--timeout takes seconds above 0, up to {}", longest_patience_seconds));
  ptrdiff_t problems = 0;
  const auto show = [&](std::string_view title, const Checks& checks) {
    constexpr std::array labels{"ok", "note", "problem"};
    console.out << title << '\n';
    for (const Check& check : checks) {
      console.out << fmt::format("  {:9}{}\n", labels.at(static_cast<size_t>(check.health)),
                                 printable(check.found));
      if (!check.remedy.empty()) console.out << fmt::format("  {:9}{}\n", "", printable(check.remedy));
    }
    console.out << std::endl;  // NOLINT(performance-avoid-endl): the next check may take long.
    problems += std::ranges::count(checks, Health::problem, &Check::health);
  };
  const ProcFiles files;
  show("Live processes", check_tracing(files));
  show("Core dumps", check_core_dumps(files));
  for (const std::string_view debugger : debugger_names) {
    show(debugger, check_debugger(debugger, patience));
  }
  console.out << (problems == 0 ? "No problems.\n"
                                : fmt::format("{} problem{}.\n", problems, problems > 1 ? "s" : ""));
  return ExitStatus::success;
}

}  // namespace

Command doctor_command() {
  const auto patience = std::make_shared<std::optional<double>>();
  return {
      "doctor",
      "Check ptrace rights, core dump settings and debuggers, and give each remedy.",
      {{"--timeout", "S", "Seconds to wait for each debugger (60)", patience.get()}},
      [patience](Console& console) { return examine(patience->value_or(usual_patience_seconds), console); }};
}

}  // namespace unknot
