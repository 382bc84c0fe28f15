// Each thread's native and Python frames in one order, still with their addresses in the target.
#pragma once

#include <vector>

#include "core/capture/copy.h"
#include "core/capture/merge.h"

namespace unknot {

struct MergedThread {
  const CopiedThread* thread = nullptr;  // Null for Python frames whose thread is gone.
  std::vector<const python::ThreadState*> states;
  NativeStack native;
  std::vector<python::PythonFrame> python;
  std::vector<MergedFrame> order;
};

// One for each thread of `copy`, with its states and no frames yet. They point into `copy`.
std::vector<MergedThread> gather_threads(Target& target, const ProcessCopy& copy);

// The kernel's id of the thread that runs each of their states.
std::unordered_map<Address, std::optional<ThreadId>> tids_by_state(std::span<const MergedThread> threads);

void unwind_and_merge(Target& target, const ProcessCopy& copy, MergedThread& merged);

}  // namespace unknot
