#include "core/python/bytecode/bytecode.h"

namespace unknot::python {

const Bytecode* BytecodeReader::of(const Code& code) {
  const auto [known, is_new] = known_.try_emplace(code.address);
  if (is_new && instructions_read_ < limits::instructions_read) {
    std::vector<Instruction> instructions = read_instructions(objects_, code.address);
    if (instructions.empty()) return nullptr;
    instructions_read_ += instructions.size();
    ControlFlow flow(instructions);
    Operands operands = trace_operands(objects_, code.address, locals_.layout_of(code), instructions);
    known->second = {std::move(instructions), std::move(flow), std::move(operands)};
  }
  return known->second ? &*known->second : nullptr;
}

}  // namespace unknot::python
