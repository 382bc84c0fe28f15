#include "lldb_plugin/detach_guard.h"

#include <fmt/core.h>
#include <lldb/API/SBCommandInterpreter.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <utility>

#include "core/base/scan.h"
#include "core/commands/interactive/steering_hooks.h"
#include "lldb_plugin/later_api.h"
#include "lldb_plugin/lldb_control.h"

namespace unknot {
namespace {

void enable_watchpoints(void* debugger_id, bool enabled) {
  for (lldb::SBWatchpoint& watchpoint : our_watchpoints(*static_cast<lldb::user_id_t*>(debugger_id))) {
    if (watchpoint.IsEnabled() != enabled) watchpoint.SetEnabled(enabled);
  }
}

// False lets lldb run the command itself.
template <bool enabled>
bool before_command(void* debugger_id, const char** /*words*/) {
  enable_watchpoints(debugger_id, enabled);
  return false;
}

// A batch ends without a command. 17 and 18 have only the second call, and older releases neither.
bool guard_end_of_session(lldb::SBDebugger& debugger, void* debugger_id) {
  void (*add_callback)(lldb::SBDebugger*, void (*)(lldb::user_id_t, void*), void*) = nullptr;
  if (!find_call("_ZN4lldb10SBDebugger18AddDestroyCallbackEPFvmPvES1_", add_callback) &&
      !find_call("_ZN4lldb10SBDebugger18SetDestroyCallbackEPFvmPvES1_", add_callback))
    return false;
  add_callback(&debugger, [](lldb::user_id_t, void* id) { enable_watchpoints(id, false); }, debugger_id);
  return true;
}

void guard_commands(lldb::SBDebugger& debugger, void* debugger_id) {
  lldb::SBCommandInterpreter interpreter = debugger.GetCommandInterpreter();
  for (const char* command : {"process detach", "quit", "target delete", "process attach", "process launch"})
    interpreter.SetCommandOverrideCallback(command, before_command<false>, debugger_id);
  // Some of those ask first, and the user may stay.
  for (const char* command : {"process continue", "thread continue", "thread step-in", "thread step-over",
                              "thread step-out", "thread until"})
    interpreter.SetCommandOverrideCallback(command, before_command<true>, debugger_id);
}

// Editors' adapters and scripts detach through the API, which runs no command.
bool runs_in_command_line() {
  std::error_code ignored;
  const std::string program = std::filesystem::read_symlink("/proc/self/exe", ignored).filename();
  return program.substr(0, program.find_last_not_of("-.0123456789") + 1) == "lldb";
}

// One that lldb has started is its tracer's child, and ends with the session.
bool was_attached_to(lldb::SBProcess& process) {
  std::ostringstream text;
  text << std::ifstream(fmt::format("/proc/{}/status", process.GetProcessID())).rdbuf();
  const std::string status = text.str();
  return between(status, "\nPPid:", "\n") != between(status, "\nTracerPid:", "\n");
}

struct Guard {
  lldb::user_id_t debugger_id = 0;
  bool covers_end_of_session = false;
  uint32_t judged_process = 0;
};

}  // namespace

void guard_detaching(lldb::SBDebugger& debugger, lldb::SBProcess process) {
  static auto& guards = *new std::map<lldb::user_id_t, Guard>;
  const auto held = lock_steering();
  const auto [known, is_new] = guards.try_emplace(debugger.GetID(), Guard{debugger.GetID()});
  Guard& guard = known->second;
  if (is_new) {
    guard_commands(debugger, &guard.debugger_id);
    guard.covers_end_of_session =
        guard_end_of_session(debugger, &guard.debugger_id) && runs_in_command_line();
  }
  if (guard.covers_end_of_session ||
      std::exchange(guard.judged_process, process.GetUniqueID()) == process.GetUniqueID() ||
      !was_attached_to(process))
    return;
  print_in(debugger,
           "unknot: warning: leave this process with lldb's `detach` command. If the session ends in another "
           "way while a Python breakpoint is set, lldb leaves a watchpoint behind that kills the process.\n");
}

}  // namespace unknot
