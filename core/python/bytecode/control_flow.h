// Which instructions can run after which. In doubt there is an edge.
#pragma once

#include <span>
#include <vector>

#include "core/python/bytecode/instructions.h"

namespace unknot::limits {
inline constexpr int nested_blocks = 20;  // As in CPython.
inline constexpr size_t finally_instructions = 1000;
}  // namespace unknot::limits

namespace unknot::python {

// By the index of an instruction.
using InstructionSet = std::vector<bool>;

bool falls_through(const Instruction& instruction);

class ControlFlow {
 public:
  explicit ControlFlow(std::span<const Instruction> instructions);

  // What can run from `starts` on, themselves included, if none of `barriers` runs to its end.
  InstructionSet reachable_from(std::vector<size_t> starts, std::span<const size_t> barriers = {}) const;
  // What can run once `instruction` has ended or raised.
  InstructionSet reachable_after(size_t instruction, std::span<const size_t> barriers = {}) const;
  // The loop by which an `await` resumes does not count.
  std::optional<InstructionSet> innermost_loop(size_t instruction) const;
  // Whether control can leave `loop` other than by an exception.
  bool has_exit(const InstructionSet& loop) const;

 private:
  enum class Outcome : uint8_t { completes, raises, suspends };
  struct Edge {
    size_t to = 0;
    Outcome outcome = Outcome::completes;
  };

  // The instructions of `allowed` that lie on a cycle through `instruction`.
  InstructionSet cycles_through(size_t instruction, const InstructionSet& allowed) const;
  void link_through_finally(std::span<const Instruction> instructions, size_t block, size_t destination);
  void link_loop_exit(std::span<const Instruction> instructions, size_t exit, size_t loop);

  std::vector<std::vector<Edge>> edges_;
};

}  // namespace unknot::python
