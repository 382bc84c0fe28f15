// What the loops of sleeping threads do, and on request all loops. It is read during the stop.
#pragma once

#include <unordered_map>
#include <vector>

#include "core/base/address.h"
#include "core/snapshot/loop.h"

namespace unknot {

class System;
struct CaptureOptions;
struct ProcessCopy;

struct CopiedLoops {
  std::unordered_map<Address, CodeActions> remaining_actions;  // By thread state.
  std::vector<PythonLoop> loops;
};

CopiedLoops copy_loops(const ProcessCopy& copy, const CaptureOptions& options);

// Asks the kernel what the outputs' descriptors are. It runs after the stop.
void describe_outputs(CopiedLoops& loops, System& system, ProcessId process);

}  // namespace unknot
