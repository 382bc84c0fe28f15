// Samples of a running thread that the kernel takes by itself, without stopping it.
#pragma once

#include <memory>

#include "system/descriptor.h"
#include "unwind/architecture.h"
#include "unwind/live/process_memory.h"

namespace unknot {

class PerfSamples {
 public:
  struct Sample {
    FrameRegisters registers;
    StackCopy stack;  // Its innermost 60 KiB at most.
  };

  // One for each `period` of the thread's CPU time. Null where perf events are not allowed.
  static std::unique_ptr<PerfSamples> open(ThreadId thread, uint64_t period_ns);

  PerfSamples(Descriptor event, void* ring) : event_(std::move(event)), ring_(ring) {}
  PerfSamples(const PerfSamples&) = delete;
  PerfSamples& operator=(const PerfSamples&) = delete;
  ~PerfSamples();

  // Of those that were taken since the last call.
  std::optional<Sample> newest();

 private:
  Descriptor event_;
  void* ring_;
};

}  // namespace unknot
