#include "core/capture/state_owners.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "core/capture/frame_words.h"
#include "core/capture/merge.h"
#include "core/target/processor/processor.h"

namespace unknot {
namespace {

// Where `struct pthread` has the thread's id: glibc and musl on x86-64.
constexpr std::array<uint64_t, 2> tid_offsets{0x2d0, 0x30};

template <class Map>
std::optional<size_t> look_up(const Map& map, const std::optional<typename Map::key_type>& key) {
  const auto found = key ? map.find(*key) : map.end();
  return found == map.end() ? std::nullopt : std::optional(found->second);
}

bool has_frame_around(const NativeStack& stack, Address address) {
  return std::ranges::any_of(stack.frames, [&](const NativeFrame& frame) {
    return !frame.signal_trampoline && AddressRange{frame.sp, frame.cfa}.contains(address);
  });
}

// Up to 3.9 nothing leads from a frame to the C stack, so ask which thread's eval loops point at it.
void correct_unanchored(Target& target, const ProcessCopy& copy,
                        const std::unordered_map<uint64_t, size_t>& states_by_frame, StateOwners& owners) {
  for (size_t thread = 0; thread < copy.threads.size(); ++thread) {
    const ThreadId tid = copy.threads[thread].native.tid;
    const NativeStack stack = target.unwind(tid);
    for (size_t i = 0; i < stack.frames.size(); ++i) {
      if (!is_eval_loop(stack.frames[i].symbol)) continue;
      for (const uint64_t word : frame_words(target, *copy.memory, tid, stack, i)) {
        if (const auto state = look_up(states_by_frame, word)) owners[*state] = thread;
      }
    }
  }
}

}  // namespace

StateOwners owners_by_id(const ProcessCopy& copy) {
  std::unordered_map<uint64_t, size_t> by_pointer;
  std::unordered_map<ThreadId, size_t> by_tid;
  for (size_t i = 0; i < copy.threads.size(); ++i) {
    const auto& [native, kernel] = copy.threads[i];
    // A thread that the kernel runs for io_uring has its creator's pointer, and no stack.
    if (native.registers && native.registers->thread_pointer && native.registers->sp)
      by_pointer[native.registers->thread_pointer.value()] = i;
    by_tid[kernel && kernel->inner_tid ? *kernel->inner_tid : native.tid] = i;
  }
  StateOwners owners;
  for (const python::ThreadState& state : copy.python.threads) {
    // The pointer comes first because a fork leaves the recorded id stale in some versions.
    auto owner = look_up(by_pointer, state.ident);
    if (!owner) owner = look_up(by_tid, state.native_id);
    if (!owner) {
      const auto slot = processor_of(copy.info.architecture).tid_slot(*copy.memory, Address(state.ident));
      if (slot) owner = look_up(by_tid, copy.memory->read<int32_t>(*slot));
    }
    for (const uint64_t offset : tid_offsets) {
      if (!owner) owner = look_up(by_tid, copy.memory->read<int32_t>(Address(state.ident) + offset));
    }
    owners.push_back(owner);
  }
  return owners;
}

void correct_owners_by_stack(Target& target, const ProcessCopy& copy, StateOwners& owners) {
  std::map<Address, size_t> by_sp;
  for (size_t i = 0; i < copy.threads.size(); ++i) {
    if (const auto& registers = copy.threads[i].native.registers) by_sp[registers->sp] = i;
  }
  std::unordered_map<uint64_t, size_t> unanchored;
  for (size_t i = 0; i < owners.size(); ++i) {
    const python::ThreadState& state = copy.python.threads[i];
    if (state.stack.frames.empty()) continue;
    const python::PythonFrame& frame = state.stack.frames.front();
    if (!frame.anchor) {
      if (state.in_subinterpreter || !owners[i]) unanchored[frame.address.value()] = i;
      continue;
    }
    const auto above = by_sp.upper_bound(frame.anchor);
    if (above == by_sp.begin()) continue;
    const size_t nearest = std::prev(above)->second;
    if (nearest != owners[i] &&
        has_frame_around(target.unwind(copy.threads[nearest].native.tid), frame.anchor)) {
      owners[i] = nearest;
    }
  }
  if (!unanchored.empty()) correct_unanchored(target, copy, unanchored, owners);
}

}  // namespace unknot
