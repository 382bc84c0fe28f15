// The part of LldbControl that sets breakpoints and watchpoints.
#include <fmt/core.h>
#include <lldb/API/SBBreakpoint.h>
#include <lldb/API/SBBreakpointLocation.h>
#include <lldb/API/SBBreakpointName.h>
#include <lldb/API/SBCommandInterpreter.h>
#include <lldb/API/SBCommandReturnObject.h>
#include <lldb/API/SBError.h>
#include <lldb/API/SBFile.h>
#include <lldb/API/SBStream.h>
#include <lldb/API/SBStringList.h>
#include <lldb/API/SBWatchpoint.h>

#include <list>
#include <map>
#include <set>

#include "core/base/scan.h"
#include "core/commands/interactive/steering_hooks.h"
#include "lldb_plugin/detach_guard.h"
#include "lldb_plugin/later_api.h"
#include "lldb_plugin/lldb_control.h"
#include "lldb_plugin/lldb_hooks.h"
#include "lldb_plugin/lldb_target.h"

namespace unknot {
namespace {

constexpr const char* listed_name = "unknot";
constexpr const char* hidden_name = "unknot_internal";
// No module has this name, so lldb looks for the breakpoint's function nowhere.
constexpr const char* listed_module = "Python code";

struct SteeredTarget {
  lldb::SBTarget target;
  stepping::Steering steering;
  std::map<stepping::Trap, int> ids;
};

std::list<SteeredTarget>& steered_targets() {
  static auto& all = *new std::list<SteeredTarget>;
  return all;
}

SteeredTarget& steered(const lldb::SBTarget& target) {
  std::list<SteeredTarget>& all = steered_targets();
  const auto held = lock_steering();
  const auto found = std::ranges::find(all, target, &SteeredTarget::target);
  return found != all.end() ? *found : all.emplace_back(SteeredTarget{target});
}

bool on_breakpoint(void* trap, lldb::SBProcess& /*process*/, lldb::SBThread& thread,
                   lldb::SBBreakpointLocation& /*location*/) {
  return stops_at_trap(lldb::SBExecutionContext(thread), *static_cast<const stepping::Trap*>(trap));
}

// From 18 on, WatchAddress reports only writes that change the value, and prints that at each stop. The call
// that does neither is missing from older releases.
lldb::SBWatchpoint watch(lldb::SBTarget& target, Address address, size_t bytes, bool reads, bool writes,
                         lldb::SBError& error) {
  struct Options {
    void* pointer;
  } options{};
  void (*construct)(Options*) = nullptr;
  void (*destroy)(Options*) = nullptr;
  void (*set_reads)(Options*, bool) = nullptr;
  void (*set_writes)(Options*, int) = nullptr;
  lldb::SBWatchpoint (*create)(lldb::SBTarget*, lldb::addr_t, size_t, Options*, lldb::SBError*) = nullptr;
  if (!find_call("_ZN4lldb19SBWatchpointOptionsC1Ev", construct) ||
      !find_call("_ZN4lldb19SBWatchpointOptionsD1Ev", destroy) ||
      !find_call("_ZN4lldb19SBWatchpointOptions21SetWatchpointTypeReadEb", set_reads) ||
      !find_call("_ZN4lldb19SBWatchpointOptions22SetWatchpointTypeWriteENS_19WatchpointWriteTypeE",
                 set_writes) ||
      !find_call("_ZN4lldb8SBTarget25WatchpointCreateByAddressEmmNS_19SBWatchpointOptionsERNS_7SBErrorE",
                 create))
    return target.WatchAddress(address.value(), bytes, reads, writes, error);
  construct(&options);
  set_reads(&options, reads);
  set_writes(&options, writes ? 1 : 0);
  const lldb::SBWatchpoint made = create(&target, address.value(), bytes, &options, &error);
  destroy(&options);
  return made;
}

std::vector<lldb::SBBreakpoint> breakpoints_named(lldb::SBTarget target, const char* name) {
  lldb::SBBreakpointList list(target);
  target.FindBreakpointsByName(name, list);
  std::vector<lldb::SBBreakpoint> found(list.GetSize());
  for (size_t index = 0; index < found.size(); ++index) found[index] = list.GetBreakpointAtIndex(index);
  return found;
}

}  // namespace

void print_in(lldb::SBDebugger& debugger, std::string_view text) {
  if (text.empty()) return;
  lldb::SBFile file = debugger.GetOutputFile();
  size_t written = 0;
  file.Write(reinterpret_cast<const uint8_t*>(text.data()), text.size(), &written);
  file.Flush();
}

std::vector<lldb::SBWatchpoint> our_watchpoints(lldb::user_id_t debugger_id) {
  const auto held = lock_steering();
  std::vector<lldb::SBWatchpoint> found;
  for (SteeredTarget& each : steered_targets()) {
    if (each.target.GetDebugger().GetID() != debugger_id) continue;
    for (const auto& [trap, id] : each.ids) {
      if (trap.is_watchpoint()) found.push_back(each.target.FindWatchpointByID(id));
    }
  }
  return found;
}

lldb::SBTarget LldbControl::target() {
  return context_.GetTarget().IsValid() ? context_.GetTarget() : debugger_.GetDummyTarget();
}

stepping::Steering& LldbControl::steering() { return steered(target()).steering; }

Result<void> LldbControl::run(const std::string& command) {
  lldb::SBCommandReturnObject result;
  debugger_.GetCommandInterpreter().HandleCommand(command.c_str(), context_, result);
  if (!result.Succeeded()) return fail(text_of(result.GetError()).str());
  return {};
}

Result<void> LldbControl::add_stop_hook() {
  lldb::SBCommandReturnObject hooks;
  debugger_.GetCommandInterpreter().HandleCommand("target stop-hook list", context_, hooks);
  if (contains(text_of(hooks.GetOutput()).view(), "unknot_lldb")) return {};
  return run("target stop-hook add --script-class unknot_lldb.StopHook");
}

Result<int> LldbControl::add_breakpoint(std::string_view text) {
  if (const auto hooked = add_stop_hook(); !hooked) return tl::unexpected(hooked.error());
  lldb::SBBreakpoint added = target().BreakpointCreateByName(std::string(text).c_str(), listed_module);
  if (!added.IsValid() || !added.AddName(listed_name)) return fail("lldb cannot make the breakpoint");
  return added.GetID();
}

std::vector<stepping::ListedBreakpoint> LldbControl::breakpoints() {
  std::vector<stepping::ListedBreakpoint> listed;
  for (lldb::SBBreakpoint& breakpoint : breakpoints_named(target(), listed_name)) {
    lldb::SBStream description;
    breakpoint.GetDescription(description, false);
    const std::string_view text =
        between(description.GetData(), "name = '", fmt::format("', module = {}", listed_module));
    listed.push_back({breakpoint.GetID(), std::string(text), breakpoint.IsEnabled()});
  }
  return listed;
}

bool LldbControl::is_enabled(int number) { return target().FindBreakpointByID(number).IsEnabled(); }

bool LldbControl::count_hit(int number) {
  lldb::SBBreakpoint breakpoint = target().FindBreakpointByID(number);
  const lldb::SBThread thread = context_.GetThread();
  if ((breakpoint.GetThreadID() != LLDB_INVALID_THREAD_ID &&
       breakpoint.GetThreadID() != thread.GetThreadID()) ||
      (breakpoint.GetThreadIndex() != UINT32_MAX && breakpoint.GetThreadIndex() != thread.GetIndexID()))
    return false;
  if (const uint32_t ignored = breakpoint.GetIgnoreCount(); ignored > 0) {
    breakpoint.SetIgnoreCount(ignored - 1);
    return false;
  }
  hit_.push_back(number);
  return true;
}

bool LldbControl::run_breakpoint_commands() {
  bool stops = hit_.empty();
  for (const int number : std::exchange(hit_, {})) {
    lldb::SBBreakpoint breakpoint = target().FindBreakpointByID(number);
    bool goes_on = breakpoint.GetAutoContinue();
    lldb::SBStringList commands;
    breakpoint.GetCommandLineCommands(commands);
    for (uint32_t index = 0; index < commands.GetSize(); ++index) {
      // The process cannot be resumed from inside a callback.
      if (is_any(trim(commands.GetStringAtIndex(index)), {"c", "continue", "process continue"})) {
        goes_on = true;
        break;
      }
      lldb::SBCommandReturnObject result;
      debugger_.GetCommandInterpreter().HandleCommand(commands.GetStringAtIndex(index), context_, result);
      print_in(debugger_, text_of(result.GetOutput()).str() + text_of(result.GetError()).str());
    }
    if (breakpoint.IsOneShot()) target().BreakpointDelete(number);
    stops |= !goes_on;
  }
  return stops;
}

Result<int> LldbControl::add_watchpoint(const stepping::Trap& trap) {
  guard_detaching(debugger_, context_.GetProcess());
  lldb::SBTarget watched = target();
  // x86-64 cannot watch reads alone, so it reports writes too.
  const bool reads = trap.kind == stepping::Trap::Kind::access;
  lldb::SBError error;
  const bool writes = !reads || architecture_of(watched) != Architecture::x86_64;
  // lldb-server gives a register its new address while it still has its old length, which the kernel refuses
  // unless the address is aligned to that. So all of ours are short, and a short one clears up after the
  // user's.
  const size_t bytes = std::min<size_t>(trap.bytes, 2);
  lldb::SBWatchpoint made = watch(watched, trap.address, bytes, reads, writes, error);
  if (!made.IsValid()) {
    watched.DeleteWatchpoint(
        watch(watched, trap.address - trap.address.value() % word_bytes, 1, false, true, error).GetID());
    made = watch(watched, trap.address, bytes, reads, writes, error);
  }
  if (!made.IsValid())
    return fail("lldb cannot set a hardware watchpoint: " + text_of(error.GetCString()).str());
  // The API has no callbacks for watchpoints.
  const int id = made.GetID();
  return run(fmt::format("watchpoint command add -s python -o 'return unknot_lldb.stops_at_watchpoint(frame, "
                         "{0}, globals(), internal_dict)' {0}",
                         id))
      .map([&] { return id; })
      .map_error([&](const Error& failure) { return watched.DeleteWatchpoint(id), failure; });
}

Result<int> LldbControl::add_hidden_breakpoint(const stepping::Trap& trap) {
  lldb::SBTarget where = target();
  lldb::SBBreakpoint breakpoint;
  if (trap.kind == stepping::Trap::Kind::instruction) {
    breakpoint = where.BreakpointCreateByAddress(trap.address.value());
  } else {
    const std::string name = fmt::format("{}_{}", hidden_name, trap.function);
    if (const auto copied = breakpoints_named(where, name.c_str()); !copied.empty())
      return copied.front().GetID();
    // The API cannot stop before the prologue, which may overwrite the arguments.
    if (const auto set = run(fmt::format("breakpoint set --name {} --skip-prologue false", trap.function));
        !set)
      return tl::unexpected(set.error());
    breakpoint = where.GetBreakpointAtIndex(where.GetNumBreakpoints() - 1);
    breakpoint.AddName(name.c_str());
  }
  if (!breakpoint.IsValid()) return fail("lldb cannot set a breakpoint");
  static auto& batons = *new std::set<stepping::Trap>;
  breakpoint.SetCallback(on_breakpoint, const_cast<stepping::Trap*>(&*batons.insert(trap).first));
  if (steered(where).ids.empty()) {
    lldb::SBBreakpointName hidden(where, hidden_name);
    hidden.SetAllowList(false);
    hidden.SetAllowDelete(false);
    hidden.SetAllowDisable(false);
  }
  breakpoint.AddName(hidden_name);
  return breakpoint.GetID();
}

Result<void> LldbControl::add_trap(const stepping::Trap& trap) {
  std::map<stepping::Trap, int>& ids = steered(target()).ids;
  if (const auto known = ids.find(trap); known != ids.end()) {
    if (!trap.is_watchpoint() || target().FindWatchpointByID(known->second).IsEnabled()) return {};
    remove_trap(trap);
  }
  return (trap.is_watchpoint() ? add_watchpoint(trap) : add_hidden_breakpoint(trap)).map([&](int id) {
    ids[trap] = id;
  });
}

void LldbControl::remove_trap(const stepping::Trap& trap) {
  if (const auto known = steered(target()).ids.extract(trap))
    trap.is_watchpoint() ? target().DeleteWatchpoint(known.mapped())
                         : target().BreakpointDelete(known.mapped());
}

std::optional<stepping::Trap> LldbControl::trap_of_watchpoint(int id) {
  const auto held = lock_steering();
  for (const auto& [trap, its_id] : steered(target()).ids) {
    if (trap.is_watchpoint() && its_id == id) return trap;
  }
  return std::nullopt;
}

size_t LldbControl::users_watchpoints() {
  size_t count = 0;
  for (uint32_t index = 0; index < target().GetNumWatchpoints(); ++index) {
    lldb::SBWatchpoint watchpoint = target().GetWatchpointAtIndex(index);
    if (watchpoint.IsEnabled() && !trap_of_watchpoint(watchpoint.GetID())) ++count;
  }
  return count;
}

}  // namespace unknot
