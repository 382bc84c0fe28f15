// One thread at one moment, as it was copied. It is unwound and named later.
#pragma once

#include <memory>

#include "core/capture/sampling/thread_reader.h"
#include "unwind/live/process_memory.h"

namespace unknot {

struct ThreadSampleCopy {
  bool running = false;
  bool is_new_sleep = false;
  std::optional<FrameRegisters> registers;  // Missing if it runs and may not be stopped.
  StackCopy stack;
  PythonSample python;
  std::optional<Wait> wait;
};

// The samples of one thread in some rounds in a row.
struct SampleRun {
  ThreadId tid = 0;
  int64_t rounds = 0;
  std::unique_ptr<ThreadSampleCopy> copy;  // Null if the thread is where it was last.
};

// What the sampler has of one process since it was last asked.
struct SampleBatch {
  struct OfThread {
    Text name;
    double cpu_seconds = 0;
    bool has_ended = false;
  };

  std::vector<SampleRun> runs;
  std::unordered_map<ThreadId, OfThread> threads;  // Those of which there is news.
  int64_t rounds = 0;
  int64_t missed = 0;  // Of those.
  int64_t torn = 0;
  double seconds = 0;
  size_t bytes = 0;
  bool lacks_native_frames = false;
};

}  // namespace unknot
