// How to get from a frame to its caller's, by the unwind tables.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "unwind/architecture.h"

struct Dwarf_CFI_s;

namespace unknot {

// A DWARF expression, as libdw gives every rule.
struct Operation {
  uint8_t code = 0;
  uint64_t first = 0;
  uint64_t second = 0;
};
using Expression = std::vector<Operation>;

struct UnwindRule {
  struct SavedRegister {
    size_t number;
    Expression place;
  };

  Expression cfa;
  std::vector<SavedRegister> saved;
  bool outermost = false;       // The tables say that there is no caller.
  bool signal_frame = false;    // The caller was interrupted: its pc is no return address.
  uint64_t begin = 0, end = 0;  // The file's addresses for which a table gives it.
};

std::optional<UnwindRule> read_unwind_rule(const Processor& processor, Dwarf_CFI_s* tables, uint64_t address);

struct UnwindStep {
  Address cfa;
  architecture::FrameRegisters caller;  // Without a pc if that could not be read.
};

// Makes an sp exact that is only a lower bound: the frame pointer says where the rule saves it.
void settle_stack_pointer(const UnwindRule& rule, FrameRegisters& frame, Memory& memory);

std::optional<UnwindStep> apply(const UnwindRule& rule, const architecture::FrameRegisters& frame,
                                Memory& memory);

}  // namespace unknot
