// The loops that frames are in.
#pragma once

#include <map>
#include <span>

#include "core/python/bytecode/actions.h"

namespace unknot::limits {
inline constexpr size_t loop_assignments = 64;
inline constexpr size_t loop_frames = 16;  // Of one stack.
}  // namespace unknot::limits

namespace unknot::python {

// Valid for one stop of the target.
class LoopReader {
 public:
  LoopReader(Types& types, Locals& locals)
      : objects_(types.objects),
        bytecode_(objects_, locals),
        resolver_(types, locals),
        actions_(types, locals, bytecode_, resolver_) {}

  // The innermost one. Nothing if the frame is in none.
  std::optional<PythonLoop> loop_around(const PythonFrame& frame, Address interpreter);
  // All that these frames, the innermost first, will still do. Nothing unless one loops and all is known.
  std::optional<CodeActions> remaining_actions(std::span<const PythonFrame> frames, Address interpreter);

 private:
  struct CodeAhead {
    InstructionSet instructions;  // Empty if the code cannot be read.
    bool comes_back = false;      // The current instruction is among them.
  };

  const CodeAhead& code_after(const PythonFrame& frame);
  std::vector<LoopVariable> variables_of(const PythonFrame& frame, const Bytecode& bytecode,
                                         const InstructionSet& loop);

  const Objects& objects_;
  BytecodeReader bytecode_;
  TermResolver resolver_;
  ActionReader actions_;
  std::map<std::pair<Address, int64_t>, CodeAhead> code_after_;  // By code object and offset.
};

}  // namespace unknot::python
