#include "cli/launchers.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <memory>

#include "cli/input.h"
#include "cli/setup/plugins.h"
#include "system/access.h"
#include "unwind/core_file/core_target.h"

namespace unknot {
namespace {

using Words = std::vector<std::string>;

struct Session {
  std::string plugin;
  std::optional<ProcessId> process;
  std::string core;
  std::string executable;  // Empty if it is not on this machine.
};

Words gdb_arguments(const Session& session) {
  Words words{"-q", "-ix", session.plugin};
  if (session.process) words.push_back(fmt::format("--pid={}", *session.process));
  if (!session.executable.empty()) words.push_back("--se=" + session.executable);
  if (!session.core.empty()) words.push_back("--core=" + session.core);
  return words;
}

Words lldb_arguments(const Session& session) {
  Words words{"-O", loading_command("lldb", session.plugin)};
  if (session.process) words.insert(words.end(), {"--attach-pid", std::to_string(*session.process)});
  if (!session.executable.empty()) words.insert(words.end(), {"--file", session.executable});
  if (!session.core.empty()) words.insert(words.end(), {"--core", session.core});
  return words;
}

struct Launcher {
  std::string_view name;
  std::string_view help;
  Words (*arguments)(const Session&);
};

struct Request {
  std::string target;
  Words passed_on;
  std::string program;
};

Result<void> add_target(Session& session, const std::string& target) {
  auto input = open_input(target);
  if (!input) return tl::unexpected(input.error());
  if (input->kind == Input::Kind::process) {
    const ProcFiles files;
    if (!files.living_thread(input->process)) return tl::unexpected(explain_absence(files, input->process));
    session.process = input->process;
    return {};
  }
  if (input->kind != Input::Kind::core || !std::filesystem::is_regular_file(target)) {
    return fail(fmt::format("a debugger needs a process or a core file, and {} is neither", input->name),
                "Plain `unknot` reads text and saved reports.");
  }
  ModuleCache modules;
  const auto core = open_core(std::move(input->file), target, modules);
  if (!core) return tl::unexpected(core.error());
  session.core = std::filesystem::absolute(target);
  if (const std::string path = (*core)->info().executable; open_regular_file(path)) session.executable = path;
  return {};
}

// Returns only if the program cannot be started.
void replace_us_with(std::string program, Words words) {
  std::vector<char*> pointers{program.data()};
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  execvp(program.c_str(), pointers.data());
}

Result<ExitStatus> launch(const Launcher& launcher, const Request& request) {
  if (request.target.empty()) return fail_usage("no TARGET given", "Give a process id or a core.");
  const auto plugin = find_plugin(launcher.name);
  if (!plugin) return tl::unexpected(plugin.error());
  Session session{.plugin = *plugin};
  if (const auto added = add_target(session, request.target); !added) return tl::unexpected(added.error());
  Words words = launcher.arguments(session);
  words.insert(words.end(), request.passed_on.begin(), request.passed_on.end());

  const Words found = request.program.empty() ? find_debuggers(launcher.name) : Words{request.program};
  const std::string program = found.empty() ? std::string(launcher.name) : found.front();
  replace_us_with(program, words);
  return fail(fmt::format("cannot start {}: {}", program, std::strerror(errno)),
              "Install it, or give its path with --debugger.");
}

Command command_for(const Launcher& launcher) {
  const auto request = std::make_shared<Request>();
  return {launcher.name,
          launcher.help,
          {{"TARGET", "", "A process id or a core", &request->target},
           {"ARGUMENT", "", "After --, passed on to the debugger", &request->passed_on},
           {"--debugger", "PATH", "Start this program instead of the one on the PATH", &request->program}},
          [launcher, request](Console&) { return launch(launcher, *request); }};
}

}  // namespace

std::vector<Command> launcher_commands() {
  return {command_for({"lldb", "Start lldb on a process or core, with the plugin loaded.", lldb_arguments}),
          command_for({"gdb", "Start gdb on a process or core, with the plugin loaded.", gdb_arguments})};
}

}  // namespace unknot
