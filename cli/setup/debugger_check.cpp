// Whether each debugger starts, runs Python, loads the plugin and takes a backtrace with it.
#include <fmt/core.h>

#include "cli/environment.h"
#include "cli/limits.h"
#include "cli/remote/launch.h"
#include "cli/setup/check.h"
#include "cli/setup/init_files.h"
#include "cli/setup/plugins.h"
#include "cli/setup/sleeper.h"
#include "core/base/scan.h"
#include "core/base/version.h"

namespace unknot {
namespace {

// lldb echoes its commands, so no command holds the words that are looked for.
constexpr std::string_view python_works = "Python works";
constexpr std::string_view says_python_works = "print('Python ' + 'works')";

// Without the user's init file, which may load another install.
Words trial_command(std::string_view debugger, const std::string& program, const Result<std::string>& script,
                    const std::optional<Sleeper>& target) {
  const bool is_gdb = debugger == "gdb";
  Words words = is_gdb ? Words{program, "-nx", "-batch"} : Words{program, "-x", "-b"};
  const auto add = [&](std::string command) {
    words.insert(words.end(), {is_gdb ? "-ex" : "-o", std::move(command)});
  };
  add(is_gdb ? "show version" : "version");
  add(fmt::format("{} import {}; {}", is_gdb ? "python" : "script", debugger, says_python_works));
  if (script) {
    add(loading_command(debugger, *script));
    add("unknot --version");
  }
  if (script && target) {
    add(fmt::format("{} {}", is_gdb ? "attach" : "process attach --pid", target->pid()));
    add("unknot bt --json");
    add("detach");
  }
  return words;
}

// "19.1.7" from "lldb version 19.1.7", and "13.1" from "GNU gdb (Debian 13.1-3) 13.1".
std::string_view release_in(std::string_view output) {
  while (!output.empty()) {
    std::string_view line = take_line(output);
    if (skip(line, "lldb version ")) return take_field(line);
    if (line.starts_with("GNU gdb")) return line.substr(line.rfind(' ') + 1);
  }
  return {};
}

// The JSON has a line for each frame. The first needs only registers, so the second proves unwinding.
bool has_backtrace(std::string_view output) {
  constexpr std::string_view frame = R"({"kind": "native")";
  return output.find(frame) != output.rfind(frame);
}

// The plugin's own message, such as that the debugger is too old.
std::optional<std::string> plugins_complaint(std::string_view output) {
  while (!output.empty()) {
    std::string_view line = trim(take_line(output));
    skip(line, "error: ");
    if (skip(line, "unknot: ") && !line.starts_with("warning")) return std::string(line);
  }
  return std::nullopt;
}

// Python names the cause last, and a debugger first.
std::string complaint_in(std::string_view output) {
  if (auto own = plugins_complaint(output)) return *std::move(own);
  std::string_view complaint;
  std::string_view last;
  while (!output.empty()) {
    const std::string_view line = trim(take_line(output));
    if (line.empty() || line.starts_with("(lldb)")) continue;
    last = line;
    const bool is_exception = first_word(line).ends_with("Error:");
    const bool is_error = contains_any(line, {"error", "not supported", "Undefined command", "ptrace:"});
    if (is_exception && !first_word(complaint).ends_with("Error:")) complaint = line;
    if (is_error && complaint.empty()) complaint = line;
  }
  return std::string(!complaint.empty() ? complaint : !last.empty() ? last : "it printed nothing");
}

std::string scripting_remedy(std::string_view debugger, std::string_view release) {
  std::string remedy =
      debugger == "gdb"
          ? "Install a gdb that has Python: the package gdb, not gdb-minimal."
          : fmt::format(
                "Install or reinstall python3-lldb{}{}. `lldb -P` must name the folder of its module.",
                release.empty() ? "" : "-", release.substr(0, release.find('.')));
  for (const char* name : {"PYTHONHOME", "PYTHONPATH"}) {
    if (!environment(name).empty())
      remedy = fmt::format("Unset {}, which may name another Python. {}", name, remedy);
  }
  return remedy;
}

Check try_debugger(std::string_view debugger, const std::string& program, const Result<std::string>& script,
                   double patience) {
  std::string output;
  std::optional<Sleeper> target;
  if (script && can_trace_children()) target.emplace(true);
  Words variables = own_environment();
  std::erase_if(variables, [](std::string_view each) { return each.starts_with("DEBUGINFOD_URLS="); });
  const InterruptionGuard guard;
  const Launch run =
      launch(trial_command(debugger, program, script, target), variables, deadline_in(patience),
             [&](std::string_view more) { return output.append(more).size() < limits::trial_output_bytes; });
  if (run.end == Launch::End::not_started) return {Health::problem, run.errors, "Install it again."};
  output += "\n" + run.errors;
  const std::string_view release = release_in(output);
  const std::string name = release.empty() ? program : fmt::format("{} ({})", program, release);
  const bool has_loaded = contains(output, fmt::format("unknot {}\n", version()));
  if (has_loaded && has_backtrace(output)) return {Health::ok, name + " takes a backtrace with the plugin"};
  if (has_loaded && !target)
    return {Health::note, name + " loads the plugin, but without ptrace no backtrace could be tried"};
  if (run.end == Launch::End::timed_out) {
    return {Health::problem, fmt::format("{} did not finish within {} s", name, patience),
            "Start it by hand to see what it waits for, or allow more with --timeout."};
  }
  if (has_loaded) {
    return {Health::problem,
            fmt::format("{} loads the plugin, but takes no backtrace: {}", name, complaint_in(output)),
            "Try another release of it. The shell's commands need no debugger."};
  }
  if (contains(output, python_works)) {
    if (!script) return {Health::ok, name + " runs Python scripts"};
    if (const auto refusal = plugins_complaint(output)) {
      return {Health::problem, fmt::format("{} cannot load the plugin: {}", name, *refusal),
              "Install a later release. The shell's commands need no debugger."};
    }
    return {Health::problem, fmt::format("{} cannot load the plugin: {}", name, complaint_in(output)),
            "Install unknot again, built for this machine, and keep its bin, lib and share together."};
  }
  if (release.empty() && !contains(output, "Python")) {
    return {Health::problem, fmt::format("{} does not start: {}", name, complaint_in(output)),
            "Install it again."};
  }
  return {Health::problem, fmt::format("{} cannot run Python scripts: {}", name, complaint_in(output)),
          scripting_remedy(debugger, release)};
}

}  // namespace

Checks check_debugger(std::string_view debugger, double patience) {
  const Words programs = find_debuggers(debugger);
  if (programs.empty()) {
    return {{Health::note, fmt::format("no {} is on the PATH; the shell's commands need none", debugger),
             fmt::format("To get it: sudo apt install {}",
                         debugger == "gdb" ? "gdb" : "lldb-19 python3-lldb-19")}};
  }
  const auto script = find_plugin(debugger);
  Checks checks;
  for (const std::string& program : programs)
    checks.push_back(try_debugger(debugger, program, script, patience));
  if (!script) {
    checks.push_back({Health::note, script.error().cause, script.error().remedy});
  } else if (loads_at_start(debugger, *script)) {
    checks.push_back({Health::ok, "your init file loads the plugin"});
  } else {
    checks.push_back({Health::note,
                      fmt::format("only `unknot {}` loads this plugin; your init file does not", debugger),
                      fmt::format("To have it always: unknot setup --add {}", debugger)});
  }
  return checks;
}

}  // namespace unknot
