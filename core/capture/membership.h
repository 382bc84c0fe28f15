// What one process says of its part in a distributed job.
#pragma once

#include <optional>

#include "core/capture/merged_threads.h"
#include "core/capture/process_groups.h"
#include "core/snapshot/snapshot.h"

namespace unknot {

class MembershipFinder {
 public:
  MembershipFinder(Target& target, const ProcessCopy& copy)
      : target_(target), copy_(copy), groups_(target, *copy.memory) {}

  void look_at(const MergedThread& thread);
  // Fills in the rank, the membership and the process groups.
  void describe(Process& process, const GroupReading& reading = {});

 private:
  struct Place {
    int rank, size;
  };

  Target& target_;
  const ProcessCopy& copy_;
  ProcessGroupFinder groups_;
  std::optional<int> spawn_index_;
  std::optional<Place> joins_as_;  // While it waits for the others to make the first group.
  std::vector<python::PythonFrame> main_frames_;
  bool loads_data_ = false;
};

}  // namespace unknot
