#include "lldb_plugin/detach_guard.h"

#include <dlfcn.h>
#include <lldb/API/SBCommandInterpreter.h>

#include <map>

#include "core/commands/interactive/steering_hooks.h"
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
void guard_end_of_session(lldb::SBDebugger& debugger, void* debugger_id) {
  void* found = dlsym(RTLD_DEFAULT, "_ZN4lldb10SBDebugger18AddDestroyCallbackEPFvmPvES1_");
  if (found == nullptr) found = dlsym(RTLD_DEFAULT, "_ZN4lldb10SBDebugger18SetDestroyCallbackEPFvmPvES1_");
  using Register = void (*)(lldb::SBDebugger*, void (*)(lldb::user_id_t, void*), void*);
  if (found != nullptr)
    reinterpret_cast<Register>(found)(
        &debugger, [](lldb::user_id_t, void* id) { enable_watchpoints(id, false); }, debugger_id);
}

}  // namespace

void guard_detaching(lldb::SBDebugger& debugger) {
  static auto& batons = *new std::map<lldb::user_id_t, lldb::user_id_t>;
  const auto held = lock_steering();
  const auto [known, is_new] = batons.try_emplace(debugger.GetID(), debugger.GetID());
  if (!is_new) return;
  lldb::SBCommandInterpreter interpreter = debugger.GetCommandInterpreter();
  for (const char* command : {"process detach", "quit", "target delete", "process attach", "process launch"})
    interpreter.SetCommandOverrideCallback(command, before_command<false>, &known->second);
  // Some of those ask first, and the user may stay.
  for (const char* command : {"process continue", "thread continue", "thread step-in", "thread step-over",
                              "thread step-out", "thread until"})
    interpreter.SetCommandOverrideCallback(command, before_command<true>, &known->second);
  guard_end_of_session(debugger, &known->second);
}

}  // namespace unknot
