// From a Target to a Snapshot, in three phases: prepare, copy while it is stopped, resolve.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "core/base/result.h"
#include "core/capture/wait_survey.h"
#include "core/rules/rules.h"
#include "core/snapshot/snapshot.h"
#include "core/target/system.h"
#include "core/target/target.h"

namespace unknot {

struct CaptureOptions {
  std::string layout_file;              // A table from unknot-layout, for a custom interpreter.
  std::optional<ThreadId> only_thread;  // Spares unwinding the others.
  std::function<bool()> interrupted;    // Asked between threads.
  Following following = Following::relevant;
  bool locals = false;
  bool tasks = false;
  const Rules* rules = nullptr;  // Null for the built-in ones.
  bool loops = false;            // What the loops around all frames do.
  bool recorded_works = false;   // What the Flight Recorder's ring says of unfinished works.

  const Rules& rules_in_use() const { return rules != nullptr ? *rules : default_rules(); }
};

// The snapshot holds this process first, and then what the System tells of those that it waits for.
Result<Snapshot> capture(Target& target, System& system, const CaptureOptions& options);

}  // namespace unknot
