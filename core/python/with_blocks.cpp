#include "core/python/with_blocks.h"

#include <algorithm>

#include "core/python/bytecode/control_flow.h"
#include "core/python/bytecode/exception_table.h"
#include "core/python/dict.h"
#include "core/python/limits.h"

namespace unknot::python {
namespace {

constexpr std::string_view exit_name = "__exit__";

bool is_builtin_exit(const Objects& objects, Address function) {
  const Layout& layout = objects.layout;
  const Address name =
      objects.pointer(objects.pointer(function, layout.builtin_definition), layout.builtin_name);
  return objects.memory.read_c_string(name, exit_name.size() + 1) == exit_name;
}

// 3.12 and 3.13 leave the jumps that the compiler adds last out of the exception table. One is at the end of
// a `while`, just where a thread gives up the GIL. It has the stack that the instruction before it leaves.
int64_t offset_in_table(std::span<const Instruction> instructions, int64_t offset) {
  const size_t at = instruction_at(instructions, offset).value_or(0);
  const bool is_left_out = at > 0 && instructions[at].operation == Operation::jump &&
                           !instructions[at].handler && falls_through(instructions[at - 1]);
  return is_left_out ? instructions[at - 1].offset : offset;
}

}  // namespace

size_t handler_depth(std::string_view exception_table, int64_t offset) {
  const auto instruction = static_cast<uint64_t>(offset / 2);
  while (const auto entry = take_exception_entry(exception_table)) {
    if (entry->start > instruction) break;
    if (instruction - entry->start < entry->length) return entry->stack_depth;
  }
  return 0;
}

// A running frame does not record how much of its stack is in use, but what its handler will keep is.
// The __exit__ of a manager that is still being entered lies just above that.
size_t WithBlocks::protected_depth(const PythonFrame& frame) {
  const Layout& layout = objects_.layout;
  if (layout.frame_blocks) {
    const uint64_t count = objects_.get(frame.address, layout.frame_block_count).value_or(0);
    if (count == 0) return 0;
    const Address block = frame.address + layout.frame_blocks + (count - 1) * layout.block_size.value;
    return objects_.get(block, layout.block_level).value_or(0);
  }
  const Address code = frame.code->address;
  const auto [depth, is_new] = handler_depths_.try_emplace({code, frame.offset});
  if (!is_new) return depth->second;
  const std::string table =
      objects_.bytes(objects_.pointer(code, layout.code_exception_table), limits::line_table_bytes)
          .value_or("");
  depth->second = handler_depth(table, frame.offset);
  if (depth->second == 0 && !table.empty())
    depth->second = handler_depth(table, offset_in_table(read_instructions(objects_, code), frame.offset));
  return depth->second;
}

bool WithBlocks::is_exit_function(Address function) const {
  const Layout& layout = objects_.layout;
  const std::string type = objects_.type_name(function);
  if (type == "method_descriptor") {
    return objects_.text_equals(objects_.pointer(function, layout.descriptor_name), exit_name);
  }
  // Cython's functions start like built-in ones.
  if (type.ends_with("cython_function_or_method")) return is_builtin_exit(objects_, function);
  const Address code = type == "function" ? objects_.pointer(function, layout.function_code) : Address();
  const Address name = objects_.pointer(code, layout.code_name);
  return objects_.text_equals(name, exit_name) || objects_.text_equals(name, "__aexit__");
}

Address WithBlocks::manager_at(const PythonFrame& frame, size_t depth) {
  const Layout& layout = objects_.layout;
  const Address value = locals_.stack_slot(frame, depth);
  // 3.14 no longer binds the method: the manager lies above it.
  if (layout.minor >= 14) {
    return depth > 0 && is_exit_function(locals_.stack_slot(frame, depth - 1)) ? value : Address();
  }
  const std::string type = objects_.type_name(value);
  if (type == "method" && is_exit_function(objects_.pointer(value, layout.method_function))) {
    return objects_.pointer(value, layout.method_receiver);
  }
  const bool is_exit = type == "builtin_function_or_method" && is_builtin_exit(objects_, value);
  return is_exit ? objects_.pointer(value, layout.builtin_receiver) : Address();
}

void WithBlocks::add_managers(const PythonFrame& frame, size_t depth, std::vector<EnteredManager>& managers) {
  for (size_t i = 0; i < std::min(depth, limits::searched_stack_slots); ++i) {
    if (const Address manager = manager_at(frame, i)) managers.push_back({manager, frame});
  }
}

std::optional<PythonFrame> WithBlocks::generator_behind(Address manager) {
  const Layout& layout = objects_.layout;
  if (!objects_.type_name(manager).ends_with("GeneratorContextManager")) return std::nullopt;
  const Address generator = attribute(objects_, manager, "gen");
  if (!objects_.type_name(generator).ends_with("generator")) return std::nullopt;
  // A running one is on its thread's stack. From 3.14 on, its own depth takes in a `with` that it only
  // enters.
  const auto state = objects_.get_signed(generator, layout.generator_state);
  if (state && *state >= static_cast<int64_t>(layout.generator_executing.value)) return std::nullopt;
  const Address address = layout.generator_frame ? generator + layout.generator_frame
                                                 : objects_.pointer(generator, layout.generator_frame_object);
  const PythonFrame frame{
      .address = address,
      .code = codes_.read(untagged(objects_.pointer(address, layout.frame_code))),
      .offset = -1,
      .globals = objects_.pointer(address, layout.frame_globals),
  };
  return frame.code ? std::optional(frame) : std::nullopt;
}

std::vector<PythonFrame> WithBlocks::generators_entered_by(const PythonFrame& frame) {
  std::vector<PythonFrame> generators;
  for (const EnteredManager& manager : entered_by(frame)) {
    if (auto generator = generator_behind(manager.object)) generators.push_back(*std::move(generator));
  }
  return generators;
}

std::vector<EnteredManager> WithBlocks::entered_by(const PythonFrame& frame) {
  return managers_below(frame, protected_depth(frame));
}

std::vector<EnteredManager> WithBlocks::entered_by_suspended(const PythonFrame& frame) {
  return managers_below(frame, locals_.stack_depth(frame).value_or(0));
}

std::vector<EnteredManager> WithBlocks::managers_below(const PythonFrame& frame, size_t depth) {
  std::vector<EnteredManager> managers;
  add_managers(frame, depth, managers);
  for (size_t i = 0; i < std::min(managers.size(), limits::searched_stack_slots); ++i) {
    if (const auto generator = generator_behind(managers[i].object))
      add_managers(*generator, locals_.stack_depth(*generator).value_or(0), managers);
  }
  return managers;
}

}  // namespace unknot::python
