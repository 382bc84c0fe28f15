// Stopping and resuming lldb's process.
#pragma once

#include <lldb/API/SBDebugger.h>
#include <lldb/API/SBExecutionContext.h>
#include <lldb/API/SBTarget.h>
#include <lldb/API/SBWatchpoint.h>

#include "core/stepping/control.h"

namespace unknot {

class LldbControl final : public stepping::Control {
 public:
  // Both are the LldbDebugger's.
  LldbControl(lldb::SBDebugger& debugger, lldb::SBExecutionContext& context)
      : debugger_(debugger), context_(context) {}

  stepping::Steering& steering() override;
  std::optional<ProcessId> live_process() override;
  Result<int> add_breakpoint(std::string_view text) override;
  std::vector<stepping::ListedBreakpoint> breakpoints() override;
  bool is_enabled(int number) override;
  bool count_hit(int number) override;
  Result<void> add_trap(const stepping::Trap& trap) override;
  void remove_trap(const stepping::Trap& trap) override;
  size_t users_watchpoints() override;
  ThreadId stopped_thread() override;
  Address register_value(stepping::RegisterRole role) override;
  std::optional<stepping::ReturnPoint> caller_in_other_module() override;
  Result<stepping::Halt> resume(stepping::Resume how, size_t frame) override;
  std::vector<stepping::LoadedModule> modules() override;
  std::vector<Text> source_files(std::span<const Address> addresses) override;
  std::vector<stepping::SourceLine> line_table(Address address) override;

  // Unless the target has it already.
  Result<void> add_stop_hook();
  std::optional<stepping::Trap> trap_of_watchpoint(int id);
  // Runs the commands of the breakpoints that `count_hit` has accepted. False if they say to go on.
  bool run_breakpoint_commands();

 private:
  // Each new target copies the dummy's breakpoints.
  lldb::SBTarget target();
  Result<void> run(const std::string& command);
  Result<int> add_watchpoint(const stepping::Trap& trap);
  Result<int> add_hidden_breakpoint(const stepping::Trap& trap);

  lldb::SBDebugger& debugger_;
  lldb::SBExecutionContext& context_;
  std::vector<int> hit_;
};

std::vector<lldb::SBWatchpoint> our_watchpoints(lldb::user_id_t debugger_id);

// Shows text at once, outside any command.
void print_in(lldb::SBDebugger& debugger, std::string_view text);

}  // namespace unknot
