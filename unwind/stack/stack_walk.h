// Walking one thread's stack: by the unwind tables, else by the code itself, else by frame pointers.
#pragma once

#include <functional>

#include "unwind/address_space.h"
#include "unwind/architecture.h"

namespace unknot {

struct WalkedFrame {
  Address pc;
  Address sp;
  Address cfa;
  bool in_call = false;  // Then pc is a return address, and may already belong to the next line or function.
  bool signal_trampoline = false;

  Address instruction() const { return in_call ? pc - 1 : pc; }
};

struct WalkEnd {
  StackEnd end = StackEnd::complete;
  std::string reason;
};

using FrameVisitor = std::function<void(const WalkedFrame&, const architecture::FrameRegisters&)>;

WalkEnd walk_stack(architecture::FrameRegisters registers, AddressSpace& space, Memory& memory,
                   const FrameVisitor& visit);

}  // namespace unknot
