// An unwind rule for code that has no table, as musl's and most JITs', worked out from its instructions.
#pragma once

#include "unwind/address_space.h"
#include "unwind/stack/unwind_rule.h"

namespace unknot {

// Nothing unless the code shows where its return address lies. Only x86-64 is read.
std::optional<UnwindRule> derive_unwind_rule(const FrameRegisters& frame, bool in_call, AddressSpace& space,
                                             Memory& memory);

}  // namespace unknot
