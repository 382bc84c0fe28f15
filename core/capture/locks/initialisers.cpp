#include "core/capture/locks/initialisers.h"

#include <algorithm>

#include "core/base/file.h"
#include "core/capture/frame_words.h"

namespace unknot {

bool is_in_libc(const NativeFrame& frame) {
  const std::string_view name = base_name(frame.module.view());
  return name.starts_with("libc.so") || name.starts_with("libc-") || name.starts_with("libpthread") ||
         name.starts_with("ld-musl");
}

std::optional<Releaser> Initialisers::only_thread(Address lock, const Test& fits, std::string basis) {
  const auto [known, is_new] = known_.try_emplace(lock);
  if (!is_new) return known->second;
  for (size_t i = stacks_.size(); i < copy_.threads.size(); ++i) {
    stacks_.push_back(target_.unwind(copy_.threads[i].native.tid));
  }
  std::vector<ThreadId> found;
  for (size_t i = 0; i < stacks_.size(); ++i) {
    size_t frame = 1;
    while (frame < stacks_[i].frames.size() && !fits(stacks_[i], frame)) ++frame;
    if (frame < stacks_[i].frames.size()) found.push_back(copy_.threads[i].native.tid);
  }
  if (found.size() == 1) {
    known->second = Releaser{.tid = found.front(), .certainty = Certainty::likely, .basis = std::move(basis)};
  }
  return known->second;
}

// While the routine runs, libc's frame around it holds a cleanup record that points at the control word.
std::optional<Releaser> Initialisers::of_once(Address control) {
  const auto calls_routine = [&](const NativeStack& stack, size_t frame) {
    if (!is_in_libc(stack.frames[frame]) || is_in_libc(stack.frames[frame - 1])) return false;
    return std::ranges::count(slot_words(*copy_.memory, stack.frames[frame]), control.value()) > 0;
  };
  return only_thread(control, calls_routine,
                     "it is inside the routine that pthread_once calls for this flag");
}

// No thread gets past the declaration until it is done, so one that is at it or below it is running it.
std::optional<Releaser> Initialisers::of_static(Address guard, const NativeFrame& caller) {
  constexpr uint64_t initialising_code_bytes = 256;  // It follows the call that acquires the guard.
  const auto initialises = [&](const NativeStack& stack, size_t index) {
    const NativeFrame& frame = stack.frames[index];
    if (frame.module != caller.module || frame.symbol != caller.symbol) return false;
    if (stack.frames[index - 1].symbol.view().find("__cxa_guard_acquire") != std::string_view::npos) {
      return false;
    }
    if (frame.line != 0 && caller.line != 0) return frame.line >= caller.line;
    return frame.pc > caller.pc && (!frame.symbol.empty() || frame.pc - caller.pc < initialising_code_bytes);
  };
  return only_thread(guard, initialises, "it is the only thread that is past the guard in that function");
}

}  // namespace unknot
