#include "lldb_plugin/lldb_debugger.h"

#include <fmt/core.h>
#include <lldb/API/SBBreakpoint.h>
#include <lldb/API/SBCommandInterpreter.h>
#include <lldb/API/SBCommandReturnObject.h>
#include <lldb/API/SBError.h>

#include "lldb_plugin/core_path.h"
#include "lldb_plugin/lldb_hooks.h"
#include "lldb_plugin/lldb_target.h"

#ifdef __linux__
#include <unistd.h>

#include "system/detached_system.h"
#include "system/proc_system.h"
#endif

namespace unknot {

namespace {

// `gdb-remote` reaches another machine while the platform still says "host". A process is surely the one
// in our /proc if its tracer is an lldb-server that this lldb has started.
std::unique_ptr<System> system_of([[maybe_unused]] lldb::SBProcess& process) {
#ifdef __linux__
  const ProcFiles files;
  const auto field = [&](ProcessId owner, std::string_view key) {
    const std::string status = files.read(owner, "status").value_or("");
    return parse_number<ProcessId>(status_field(status, key)).value_or(0);
  };
  const auto pid = static_cast<ProcessId>(process.GetProcessID());
  if (!is_core(process) &&
      field(field(files.living_thread(pid).value_or(pid), "TracerPid"), "PPid") == getpid()) {
    return std::make_unique<ProcSystem>();
  }
  return std::make_unique<DetachedSystem>(is_core(process) ? core_path(process) : "");
#else
  return std::make_unique<System>();
#endif
}

std::string python_bytes(std::string_view text) {
  std::string literal = "b'";
  for (const char c : text) {
    const bool is_plain = c >= ' ' && c <= '~' && c != '\'' && c != '\\';
    literal += is_plain ? std::string(1, c) : fmt::format("\\x{:02x}", static_cast<uint8_t>(c));
  }
  return literal + "'";
}

}  // namespace

Result<Debuggee> LldbDebugger::debuggee() {
  lldb::SBProcess process = context_.GetProcess();
  const lldb::StateType state = process.GetState();
  // Just after a resume the state still says stopped, but the threads have already become invalid.
  const bool resuming = state == lldb::eStateStopped && !process.GetThreadAtIndex(0).IsValid();
  if (resuming || lldb::SBDebugger::StateIsRunningState(state)) {
    return fail("the process is running", "Stop it with `process interrupt`.");
  }
  if (state != lldb::eStateStopped && state != lldb::eStateCrashed && state != lldb::eStateSuspended) {
    return fail("there is no process or core",
                "Use `process attach -p PID`, `run` or `target create PROGRAM --core FILE`.");
  }
  Debuggee debuggee{.system = system_of(process)};
  debuggee.target = std::make_unique<LldbTarget>(process, *debuggee.system);
  if (const lldb::SBThread thread = context_.GetThread(); thread.IsValid()) {
    debuggee.selected_thread = static_cast<ThreadId>(thread.GetThreadID());
  }
  return debuggee;
}

Stamps LldbDebugger::stamps() {
  lldb::SBProcess process = context_.GetProcess();
  lldb::SBTarget target = context_.GetTarget();
  // An exec keeps the process, and may keep the number of modules.
  const lldb::addr_t base = target.GetModuleAtIndex(0).GetObjectFileHeaderAddress().GetLoadAddress(target);
  std::string program = fmt::format("{} {} {} {}", process.GetUniqueID(), target.GetNumModules(), base,
                                    path_of(target.GetExecutable()));
  return {program, fmt::format("{} {}", program, process.GetStopID(true))};
}

bool LldbDebugger::interrupted() { return debugger_.GetCommandInterpreter().WasInterrupted(); }

// Unlike SetSelectedFrame, the command also tells an IDE, and moves `source list`.
bool LldbDebugger::select_frame(size_t number) {
  lldb::SBCommandReturnObject result;
  debugger_.GetCommandInterpreter().HandleCommand(fmt::format("frame select {}", number).c_str(), context_,
                                                  result);
  context_ = lldb::SBExecutionContext(context_.GetThread().GetSelectedFrame());
  return selected_frame() == number;
}

Result<int> LldbDebugger::break_at_throw(std::string_view function, std::string_view pattern) {
  // The API cannot stop before the prologue, which may overwrite the arguments.
  const std::string command = fmt::format("breakpoint set --name {} --skip-prologue false", function);
  lldb::SBCommandReturnObject result;
  debugger_.GetCommandInterpreter().HandleCommand(command.c_str(), context_, result);
  if (!result.Succeeded()) return fail(text_of(result.GetError()).str());
  // Each new target copies the dummy's breakpoints.
  lldb::SBTarget target = context_.GetTarget().IsValid() ? context_.GetTarget() : debugger_.GetDummyTarget();
  lldb::SBBreakpoint breakpoint = target.GetBreakpointAtIndex(target.GetNumBreakpoints() - 1);
  const std::string body = fmt::format("return unknot_lldb.stops_at_throw(frame, {})", python_bytes(pattern));
  if (const lldb::SBError error = breakpoint.SetScriptCallbackBody(body.c_str()); error.Fail()) {
    target.BreakpointDelete(breakpoint.GetID());
    return fail(text_of(error.GetCString()).str());
  }
  return breakpoint.GetID();
}

void LldbDebugger::show(Addition addition, bool shown) {
  (addition == Addition::frames ? show_python_frames : show_python_values)(debugger_, shown);
}

}  // namespace unknot
