// The one phase in which the target is stopped: it reads all that could change, and judges nothing.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include <unordered_set>
#include "core/capture/copied_loops.h"
#include "core/capture/locks/copied_lock.h"
#include "core/capture/locks/lock_uses.h"
#include "core/capture/python_values.h"
#include "core/capture/wait_survey.h"
#include "core/python/interpreters.h"
#include "core/python/markers.h"
#include "core/target/frozen_memory.h"
#include "core/target/page_cache.h"
#include "core/target/system.h"
#include "core/target/target.h"

namespace unknot {

struct CopiedThread {
  NativeThread native;
  std::optional<KernelState> kernel;
};

struct ProcessCopy {
  TargetInfo info;
  std::optional<python::Runtime> runtime;
  // For names and other evidence: a page that `frozen` lacks is read from the target as it is now.
  std::unique_ptr<PageCache> memory;
  WaitSurvey survey;  // From just before the stop.
  std::vector<CopiedThread> threads;
  bool handler_passed_over =
      false;  // The signalled thread has the sp and the call that its handler interrupted.
  python::Interpreters python;
  CopiedLocks locks;
  double time = 0;                       // Of the kernel's states, in seconds since 1970.
  std::unique_ptr<PythonValues> values;  // Null without Python.
  std::unique_ptr<FrozenMemory> frozen;
  std::unique_ptr<python::Markers> markers;
  bool was_stopped = true;
  std::unordered_set<ThreadId> torn;  // The threads that were not stopped, and ran while it was read.
  CopiedLockUses lock_uses;
  CopiedLoops loops;
  bool has_all_threads = true;                 // False if one started meanwhile.
  std::optional<uint64_t> main_thread_sleeps;  // Before the stop.
};

Result<ProcessCopy> copy_process(Target& target, System& system,
                                 const std::optional<python::Runtime>& runtime,
                                 const CaptureOptions& options = {.following = Following::nobody});

}  // namespace unknot
