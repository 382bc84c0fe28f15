// What each opcode of one CPython version does, from the generated tables in layouts/opcodes/.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace unknot::python {

// Opcodes that mean the same to the analyses, across all versions.
enum class Operation : uint8_t {
  invalid,
  other,  // It may do anything, such as iterate or import.
  nothing,
  extended_argument,
  hidden_by_line_event,  // Monitoring has put these two in the place of the real opcode.
  hidden_by_instruction_event,
  handle_exception,  // It only rearranges the stack and the exception state.

  load_local,
  load_cell,
  load_global,
  load_name,
  load_constant,
  load_integer,
  load_common_constant,
  load_attribute,
  load_method,
  load_item,
  load_two_locals,
  store_local,
  store_cell,
  store_name,
  store_attribute,
  store_item,
  store_two_locals,
  store_and_load_local,

  push_null,
  pop,
  copy,
  swap,
  rotate,
  compute,  // An operator, a comparison, formatting, or a new container.

  keyword_names,
  call,  // Below its arguments are a function, and its receiver or a null.
  call_with_keywords,
  call_function,  // Up to 3.10: below its arguments is only a function.
  call_function_with_keywords,
  call_unpacking,
  await,
  send,
  end_await,
  enter_with,  // It calls __enter__, or from 3.14 on looks it up.

  jump,
  branch,
  branch_or_pop,
  return_value,
  raise,

  // Up to 3.10, blocks do the work of the exception table.
  setup_try,
  setup_with,
  setup_loop,
  break_loop,
  continue_loop,
  call_finally,
  end_finally,
};

enum class Jump : uint8_t { none, absolute, forward, backward };

struct Opcode {
  std::string name;  // For a specialised or instrumented opcode, that of the plain one.
  Operation operation = Operation::invalid;
  Jump jump = Jump::none;
  uint8_t caches = 0;              // Code units that follow it.
  uint8_t implied_argument = 0;    // As the 2 of ROT_TWO.
  std::vector<int> stack_effects;  // By argument; later ones follow in equal steps.

  int64_t stack_effect(uint32_t argument) const;
};

struct OpcodeTable {
  std::array<Opcode, 256> opcodes;
  int64_t subscript_operator = -1;              // From 3.14 on: the argument of BINARY_OP that means a[b].
  std::map<uint32_t, int64_t> common_integers;  // By the argument of LOAD_COMMON_CONSTANT.
};

// Null for a version without a table.
const OpcodeTable* opcode_table(int minor);

}  // namespace unknot::python
