// What the Flight Recorder's ring adds to a group's unfinished works: above all, the line that issued each.
#pragma once

#include "core/capture/frame_resolver.h"
#include "core/torch/nccl_group.h"
#include "core/torch/recorder_ring.h"

namespace unknot {

class RecordedWorks {
 public:
  RecordedWorks(Target& target, const ProcessCopy& copy, FrameResolver& resolver);

  // A batch of sends and receives becomes one work for each. Peers are ranks of the group.
  void add_to(NcclGroup& read, const Backend& backend);
  // Gloo's own queue does not say what its works are, so they all come from the ring.
  void add_to(ProcessGroup& gloo, const Backend& backend);

 private:
  const RecorderRing* ring_of(const Backend& backend);
  Stack stack_of(const RecorderRing& ring, const RingEntry& entry);

  Target& target_;
  Memory& memory_;
  FrameResolver& resolver_;
  std::optional<python::Objects> objects_;
  std::optional<python::CodeReader> codes_;
  std::map<BackendKind, std::optional<RecorderRing>> rings_;
  StackPool stacks_;
};

}  // namespace unknot
