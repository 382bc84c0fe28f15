// Finds PyTorch's process groups, and reads each. They are read after the stop, so analysis trusts only what
// several samples agree on.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "core/capture/merged_threads.h"
#include "core/capture/recorded_works.h"
#include "core/snapshot/job.h"

namespace unknot {

struct GroupReading {
  WorkContext context;
  RecordedWorks* recorded = nullptr;  // Null to leave the Flight Recorder alone.
};

// Nothing unless a ProcessGroupGloo or ProcessGroupNCCL is at `object`.
std::optional<ProcessGroup> read_process_group(Memory& memory, Address object);

class ProcessGroupFinder {
 public:
  ProcessGroupFinder(Target& target, Memory& memory) : target_(target), memory_(memory) {}

  // Most groups have threads of their own, whose main loop keeps a pointer to them.
  void look_at(const MergedThread& thread);
  // torch.distributed lists those that it has made, with their members.
  void look_at(const python::Objects& objects, Address interpreter);
  // The largest first.
  std::vector<ProcessGroup> groups(const GroupReading& reading = {}) const;

 private:
  struct Found {
    Backend backend;
    std::vector<int> members;
  };

  bool add(Address object);
  ProcessGroup read(const Found& found, const GroupReading& reading) const;

  Target& target_;
  Memory& memory_;
  std::map<Address, Found> found_;
  std::vector<Address> awaited_works_;
};

}  // namespace unknot
