// A code object's instructions as the compiler made them, whatever the interpreter has rewritten since.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/base/units.h"
#include "core/python/bytecode/opcodes.h"
#include "core/python/objects.h"

namespace unknot::limits {
inline constexpr size_t bytecode_bytes = 256 * KiB;  // Of one function.
}  // namespace unknot::limits

namespace unknot::python {

// Instructions refer to each other by their indices.
struct Instruction {
  const Opcode* opcode = nullptr;
  Operation operation = Operation::invalid;
  uint32_t argument = 0;
  int64_t offset = 0;  // In bytes, of its first EXTENDED_ARG if it has any.
  std::optional<size_t> target;
  std::optional<size_t> handler;  // Where an exception that it raises goes.
};

// As they are in memory, with the interpreter's caches.
std::optional<std::string> read_code_units(const Objects& objects, Address code);

// Empty if they are damaged, too long, or of an unknown version.
std::vector<Instruction> read_instructions(const Objects& objects, Address code);

// The one whose prefixes, opcode or caches lie at `offset`.
std::optional<size_t> instruction_at(std::span<const Instruction> instructions, int64_t offset);

}  // namespace unknot::python
