// PyTorch's process groups, with their counters. Their structure changes with each release, so each part is
// found by what it holds.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "core/capture/merged_threads.h"
#include "core/snapshot/job.h"

namespace unknot {

// Nothing unless a ProcessGroupGloo or ProcessGroupNCCL is at `object`.
std::optional<ProcessGroup> read_process_group(Memory& memory, Address object);

// Each group has threads of its own, whose main loop keeps a pointer to it.
class ProcessGroupFinder {
 public:
  ProcessGroupFinder(Target& target, Memory& memory) : target_(target), memory_(memory) {}

  void look_at(const MergedThread& thread);
  // The largest first.
  std::vector<ProcessGroup> groups() const;

 private:
  bool add(Address object);

  Target& target_;
  Memory& memory_;
  std::map<Address, ProcessGroup> found_;
};

}  // namespace unknot
