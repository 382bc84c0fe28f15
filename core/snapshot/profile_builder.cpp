#include "core/snapshot/profile_builder.h"

#include "core/snapshot/limits.h"

namespace unknot {

size_t ProfileBuilder::Hash::operator()(const Frame& frame) const {
  const size_t names = mix_hash(mix_hash(frame.function.hash(), frame.symbol.hash()), frame.module.hash());
  return mix_hash(mix_hash(names, frame.file.hash()), static_cast<size_t>(frame.line));
}

size_t ProfileBuilder::Hash::operator()(const std::pair<ThreadId, SampledState>& key) const {
  const auto& [tid, state] = key;
  return mix_hash(mix_hash(mix_hash(static_cast<size_t>(tid), static_cast<size_t>(state.stack)),
                           static_cast<size_t>(state.holder.value_or(0))),
                  state.lock.value_or(Address()).value());
}

int ProfileBuilder::add_node(int caller, const Frame& frame) {
  // With its offset, each instruction would be a frame of its own.
  Frame place = frame;
  place.module_offset.reset();
  place.variables.clear();
  const auto [number, is_new_frame] = frame_numbers_.try_emplace(place, static_cast<int>(frames_.size()));
  if (is_new_frame) frames_.push_back(std::move(place));
  const uint64_t key = static_cast<uint64_t>(caller + 1) << 32 | static_cast<uint32_t>(number->second);
  const auto [node, is_new] = nodes_.try_emplace(key, static_cast<int>(node_frames_.size()));
  if (is_new) {
    node_frames_.push_back(number->second);
    node_callers_.push_back(caller);
  }
  return node->second;
}

// A deeper stack loses its middle.
int ProfileBuilder::add_stack(std::span<const Frame> frames) {
  constexpr size_t half = limits::profile_depth / 2;
  int node = no_stack;
  for (size_t i = frames.size(); i-- > 0;) {
    if (i < half || i + half >= frames.size()) node = add_node(node, frames[i]);
  }
  return node;
}

ProfiledThread& ProfileBuilder::thread(ThreadId tid) {
  if (threads_.size() >= limits::profile_threads && !threads_.contains(tid)) tid = 0;
  return threads_.try_emplace(tid, ProfiledThread{.tid = tid}).first->second;
}

ProfileCount& ProfileBuilder::count_of(ThreadId tid, std::span<const Frame> frames, SampledState state) {
  is_full_ |= counted_frames_ + limits::profile_depth > limits::profile_frames ||
              node_frames_.size() + limits::profile_depth > limits::json_list_items;
  state.stack = add_stack(is_full_ ? frames.first(0) : frames);
  if (is_full_) state = {.running = state.running, .wait = state.wait};
  ProfiledThread& owner = thread(tid);
  const auto [index, is_new] = counts_.try_emplace({owner.tid, state}, owner.counts.size());
  if (is_new) {
    owner.counts.push_back({state});
    counted_frames_ += std::min(frames.size(), limits::profile_depth) + 1;
  }
  return owner.counts[index->second];
}

Profile ProfileBuilder::profile() const {
  Profile profile{.frames = Stack(frames_), .node_frames = node_frames_, .node_callers = node_callers_};
  for (const auto& [tid, thread] : threads_) profile.threads.push_back(thread);
  return profile;
}

}  // namespace unknot
