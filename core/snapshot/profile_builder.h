// Gathers samples into a Profile.
#pragma once

#include <map>
#include <span>
#include <unordered_map>

#include "core/snapshot/profile.h"

namespace unknot {

class ProfileBuilder {
 public:
  // `frames` are innermost first, and take the place of `state.stack`. Past the limit, new stacks are
  // counted without their frames. The result is valid until the next call.
  ProfileCount& count_of(ThreadId tid, std::span<const Frame> frames, SampledState state);
  ProfiledThread& thread(ThreadId tid);
  bool is_full() const { return is_full_; }

  // Without the figures of the recording as a whole.
  Profile profile() const;

 private:
  struct Hash {
    size_t operator()(const Frame& frame) const;
    size_t operator()(const std::pair<ThreadId, SampledState>& key) const;
  };

  int add_stack(std::span<const Frame> frames);
  int add_node(int caller, const Frame& frame);

  std::vector<Frame> frames_;
  std::unordered_map<Frame, int, Hash> frame_numbers_;
  std::vector<int> node_frames_;
  std::vector<int> node_callers_;
  std::unordered_map<uint64_t, int> nodes_;  // By caller and frame.
  std::map<ThreadId, ProfiledThread> threads_;
  std::unordered_map<std::pair<ThreadId, SampledState>, size_t, Hash> counts_;
  size_t counted_frames_ = 0;
  bool is_full_ = false;
};

}  // namespace unknot
