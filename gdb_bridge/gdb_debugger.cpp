#include "gdb_bridge/gdb_debugger.h"

#include <nlohmann/json.hpp>

#ifdef __linux__
#include "system/detached_system.h"
#include "system/proc_system.h"
#endif

namespace unknot {

namespace {

using nlohmann::json;

std::unique_ptr<System> system_for([[maybe_unused]] std::string_view connection,
                                   [[maybe_unused]] GdbLink& gdb) {
#ifdef __linux__
  if (connection == "native") return std::make_unique<ProcSystem>();
  if (connection != "core") return std::make_unique<DetachedSystem>();
  return std::make_unique<DetachedSystem>(string_in(gdb.ask("core_file", json::array()).at("path")));
#else
  return std::make_unique<System>();
#endif
}

}  // namespace

Result<Debuggee> GdbDebugger::debuggee() {
  const json state = gdb_.ask("state", json::array());
  if (state.is_null())
    return fail("there is no process or core", "Use `attach PID`, `run` or `core-file FILE`.");
  if (state.at("running")) return fail("the process is running", "Stop it with `interrupt -a`.");
  const std::string connection = state.at("connection");
  Debuggee debuggee{std::make_unique<GdbTarget>(gdb_, connection == "core"), system_for(connection, gdb_)};
  if (const json& thread = state.at("thread"); !thread.is_null())
    debuggee.selected_thread = thread.get<ThreadId>();
  return debuggee;
}

Stamps GdbDebugger::stamps() {
  const json stamps = gdb_.ask("stamps", json::array());
  return {stamps.at("program").dump(), stamps.dump()};
}

size_t GdbDebugger::selected_frame() { return gdb_.ask("selected_frame", json::array()); }

bool GdbDebugger::select_frame(size_t number) { return gdb_.ask("select_frame", json::array({number})); }

Result<int> GdbDebugger::break_at_throw(std::string_view function, std::string_view pattern) {
  return gdb_.ask("break_at_throw", json::array({function, pattern})).get<int>();
}

void GdbDebugger::show(Addition addition, bool shown) {
  gdb_.ask(addition == Addition::frames ? "show_frames" : "show_values", json::array({shown}));
}

}  // namespace unknot
