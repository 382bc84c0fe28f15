// Turns the samples of one process into its profile.
#pragma once

#include "core/capture/sampling/sample_frames.h"
#include "core/snapshot/profile_builder.h"
#include "unwind/sampling/thread_sample.h"
#include "unwind/unwinding_target.h"

namespace unknot {

class SampleNamer {
 public:
  SampleNamer(std::unique_ptr<UnwindingTarget> target, const std::optional<python::Runtime>& runtime)
      : target_(std::move(target)), frames_(runtime) {}

  // Unwinds them at once, which opens the process's files while it lives.
  void add(SampleBatch batch);
  // Each call searches the symbol tables, for few samples as for many.
  void name_samples();
  // Of the samples that were named since the last call.
  Profile take_profile();
  // Each thread that lives, as it was last.
  std::vector<Thread> threads() const;
  std::vector<std::string> take_warnings();

 private:
  struct WalkedRun {
    SampleRun run;
    UnwindingTarget::Walk walk;
  };
  struct LastSample {
    Text name;
    std::vector<Frame> frames;
    StackEnd end = StackEnd::unavailable;
    std::optional<SampledState> state;
    bool has_ended = false;
  };

  void count(WalkedRun& walked);
  SampledState state_of(const ThreadSampleCopy& copy);

  std::unique_ptr<UnwindingTarget> target_;
  SampleFrames frames_;
  std::vector<WalkedRun> unnamed_;
  std::map<ThreadId, LastSample> last_;
  ProfileBuilder builder_;
  SampleBatch totals_;
};

}  // namespace unknot
