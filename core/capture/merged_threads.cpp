#include "core/capture/merged_threads.h"

#include <algorithm>
#include <iterator>

#include "core/capture/frame_words.h"
#include "core/capture/state_owners.h"

namespace unknot {
namespace {

// Interpreters may call each other back and forth on one thread. Without anchors, the newest is innermost.
std::vector<python::PythonFrame> frames_of(const std::vector<const python::ThreadState*>& states) {
  std::vector<python::PythonFrame> frames;
  for (const python::ThreadState* state : states) {
    const auto& more = state->stack.frames;
    const auto anchor = &python::PythonFrame::anchor;
    // A null anchor sorts first, so in sorted frames only the first can tell of one.
    const auto anchored = [&](const auto& part) {
      return !part.empty() && part.front().anchor && std::ranges::is_sorted(part, {}, anchor);
    };
    if (anchored(frames) && anchored(more)) {
      std::vector<python::PythonFrame> both;
      std::ranges::merge(frames, more, std::back_inserter(both), {}, anchor, anchor);
      frames = std::move(both);
    } else {
      frames.insert(frames.end(), more.begin(), more.end());
    }
  }
  return frames;
}

}  // namespace

std::vector<MergedThread> gather_threads(Target& target, const ProcessCopy& copy) {
  StateOwners owners = owners_by_id(copy);
  correct_owners_by_stack(target, copy, owners);
  std::vector<MergedThread> threads;
  threads.reserve(copy.threads.size());
  for (const CopiedThread& thread : copy.threads) threads.push_back({.thread = &thread});
  for (size_t i = 0; i < owners.size(); ++i) {
    const python::ThreadState& state = copy.python.threads[i];
    if (owners[i]) {
      threads[*owners[i]].states.push_back(&state);
    } else if (!state.stack.frames.empty()) {
      threads.push_back({.states = {&state}});
    }
  }
  return threads;
}

std::unordered_map<Address, std::optional<ThreadId>> tids_by_state(std::span<const MergedThread> threads) {
  std::unordered_map<Address, std::optional<ThreadId>> tids;
  for (const MergedThread& merged : threads) {
    if (merged.thread == nullptr) continue;
    for (const python::ThreadState* state : merged.states) tids[state->address] = merged.thread->native.tid;
  }
  return tids;
}

void unwind_and_merge(Target& target, const ProcessCopy& copy, MergedThread& merged) {
  merged.native =
      merged.thread != nullptr
          ? target.unwind(merged.thread->native.tid)
          : NativeStack{{},
                        StackEnd::unavailable,
                        Text(copy.threads.empty() ? "the list of threads is lost"
                                                  : "no thread runs these Python frames any more")};
  merged.python = frames_of(merged.states);
  const auto words = [&](size_t index) {
    return frame_words(target, *copy.memory, merged.thread->native.tid, merged.native, index);
  };
  merged.order =
      merge_stacks(merged.native, merged.python, copy.runtime ? copy.runtime->module : Text(), words);
}

}  // namespace unknot
