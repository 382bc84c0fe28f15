// How far above sp a function keeps its frame pointer, by its code. Only x86-64 is read.
#pragma once

#include "unwind/stack/stack_walk.h"

namespace unknot {

struct FrameSize {
  std::optional<uint64_t> exact;  // Unknown after alloca, and in code that only a jump table leads to.
  uint64_t at_least = 0;          // Up to there are variables, which may hold stale return addresses.
};

FrameSize frame_size_at(const WalkedFrame& frame, AddressSpace& space, Memory& memory);

}  // namespace unknot
