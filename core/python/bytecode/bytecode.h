// A function's instructions with their control flow and operands, read once however many frames run it.
#pragma once

#include <unordered_map>

#include "core/python/bytecode/control_flow.h"
#include "core/python/bytecode/expressions.h"

namespace unknot::limits {
inline constexpr size_t instructions_read = 1'000'000;  // Of all functions, in one stop.
}  // namespace unknot::limits

namespace unknot::python {

struct Bytecode {
  std::vector<Instruction> instructions;
  ControlFlow flow;
  Operands operands;
};

// Valid for one stop of the target, since the address of a freed code object is used again.
class BytecodeReader {
 public:
  BytecodeReader(const Objects& objects, Locals& locals) : objects_(objects), locals_(locals) {}

  // Null if it cannot be read.
  const Bytecode* of(const Code& code);

 private:
  const Objects& objects_;
  Locals& locals_;
  std::unordered_map<Address, std::optional<Bytecode>> known_;
  size_t instructions_read_ = 0;
};

}  // namespace unknot::python
