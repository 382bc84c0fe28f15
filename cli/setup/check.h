// The checks of `unknot doctor`, and what each finds.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "system/proc_files.h"

namespace unknot {

// A note is something to know, which keeps nothing from working.
enum class Health : uint8_t { ok, note, problem };

struct Check {
  Health health = Health::ok;
  std::string found;
  std::string remedy;
};

using Checks = std::vector<Check>;

Checks check_tracing(const ProcFiles& files);
bool can_trace_children();
Checks check_core_dumps(const ProcFiles& files);
// Starts each such debugger on the PATH, and has the plugin take a backtrace within `patience` seconds.
Checks check_debugger(std::string_view debugger, double patience);

}  // namespace unknot
