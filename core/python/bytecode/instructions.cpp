#include "core/python/bytecode/instructions.h"

#include <algorithm>

#include "core/python/bytecode/exception_table.h"

namespace unknot::python {
namespace {

constexpr int64_t unit_bytes = 2;

// A tracer or a coverage tool makes 3.12 and later move opcodes to side tables.
const Opcode& real_opcode(const Objects& objects, const OpcodeTable& table, Address code, size_t unit,
                          uint8_t number) {
  const Layout& layout = objects.layout;
  const auto side_table = [&](const Field& field) {
    return objects.pointer(objects.pointer(code, layout.code_monitoring), field);
  };
  const auto byte_at = [&](Address address) { return objects.memory.read<uint8_t>(address).value_or(0); };
  if (table.opcodes[number].operation == Operation::hidden_by_line_event) {
    // Patch releases put the size of an entry in front. Before, entries had two bytes and the first was zero.
    const Address lines = side_table(layout.monitoring_lines);
    const uint8_t entry_size = byte_at(lines);
    number = byte_at(entry_size == 0 ? lines + unit * 2 : lines + 1 + unit * entry_size);
  }
  if (table.opcodes[number].operation == Operation::hidden_by_instruction_event)
    number = byte_at(side_table(layout.monitoring_opcodes) + unit);
  return table.opcodes[number];
}

std::optional<size_t> instruction_starting_at(std::span<const Instruction> instructions, int64_t offset) {
  const auto index = instruction_at(instructions, offset);
  return index && instructions[*index].offset == offset ? index : std::nullopt;
}

bool link_jumps(std::vector<Instruction>& instructions, int minor, int64_t size) {
  for (size_t i = 0; i < instructions.size(); ++i) {
    Instruction& instruction = instructions[i];
    const Jump jump = instruction.opcode->jump;
    if (jump == Jump::none) continue;
    const int64_t next = i + 1 < instructions.size() ? instructions[i + 1].offset : size;
    const int64_t distance = int64_t{instruction.argument} * (minor >= 10 ? unit_bytes : 1);
    const int64_t target =
        jump == Jump::absolute ? distance : next + (jump == Jump::forward ? distance : -distance);
    // The peephole optimiser of old versions may cut off what follows an endless loop.
    if (target == size) continue;
    instruction.target = instruction_at(instructions, target);
    if (!instruction.target || target > size) return false;
  }
  return true;
}

// A block's body lies between the instruction that sets it up and its handler.
void link_blocks(std::vector<Instruction>& instructions) {
  std::vector<size_t> handlers;
  for (size_t i = 0; i < instructions.size(); ++i) {
    Instruction& instruction = instructions[i];
    while (!handlers.empty() && handlers.back() <= i) handlers.pop_back();
    if (!handlers.empty()) instruction.handler = handlers.back();
    const bool protects =
        instruction.operation == Operation::setup_try || instruction.operation == Operation::setup_with;
    if (protects && instruction.target) handlers.push_back(*instruction.target);
  }
}

bool link_handlers(std::vector<Instruction>& instructions, std::string_view table) {
  auto covered = instructions.begin();
  while (const auto entry = take_exception_entry(table)) {
    if (std::max({entry->start, entry->length, entry->handler}) > limits::bytecode_bytes) return false;
    const auto in_bytes = [](uint64_t units) { return static_cast<int64_t>(units) * unit_bytes; };
    const auto handler = instruction_starting_at(instructions, in_bytes(entry->handler));
    if (!handler) return false;
    for (; covered != instructions.end() && covered->offset < in_bytes(entry->start + entry->length);
         ++covered) {
      if (covered->offset >= in_bytes(entry->start)) covered->handler = handler;
    }
  }
  return true;
}

}  // namespace

std::optional<size_t> instruction_at(std::span<const Instruction> instructions, int64_t offset) {
  const auto after = std::ranges::upper_bound(instructions, offset, {}, &Instruction::offset);
  if (after == instructions.begin()) return std::nullopt;
  return static_cast<size_t>(after - instructions.begin()) - 1;
}

std::optional<std::string> read_code_units(const Objects& objects, Address code) {
  const Layout& layout = objects.layout;
  if (!layout.code_bytecode)
    return objects.bytes(objects.pointer(code, layout.code_instructions), limits::bytecode_bytes);
  const auto units = objects.get(code, layout.object_item_count);
  if (!units || *units > limits::bytecode_bytes / unit_bytes) return std::nullopt;
  return objects.memory.read_bytes(code + layout.code_bytecode, *units * unit_bytes);
}

std::vector<Instruction> read_instructions(const Objects& objects, Address code) {
  const Layout& layout = objects.layout;
  const OpcodeTable* table = opcode_table(layout.minor);
  const auto bytes = table != nullptr ? read_code_units(objects, code) : std::nullopt;
  if (!bytes) return {};

  std::vector<Instruction> instructions;
  Instruction next;
  for (size_t unit = 0; unit < bytes->size() / unit_bytes;) {
    const auto number = static_cast<uint8_t>((*bytes)[unit * unit_bytes]);
    const Opcode& opcode = real_opcode(objects, *table, code, unit, number);
    if (opcode.operation == Operation::invalid) return {};
    next.argument = next.argument << 8 | static_cast<uint8_t>((*bytes)[unit * unit_bytes + 1]);
    unit += 1 + size_t{opcode.caches};
    if (opcode.operation == Operation::extended_argument) continue;
    const bool is_subscript = next.argument == table->subscript_operator && opcode.name == "BINARY_OP";
    next.opcode = &opcode;
    next.operation = is_subscript ? Operation::load_item : opcode.operation;
    if (opcode.implied_argument != 0) next.argument = opcode.implied_argument;
    instructions.push_back(next);
    next = {.offset = static_cast<int64_t>(unit) * unit_bytes};
  }

  if (!link_jumps(instructions, layout.minor, next.offset)) return {};
  if (!layout.code_exception_table) {
    link_blocks(instructions);
    return instructions;
  }
  const auto handlers =
      objects.bytes(objects.pointer(code, layout.code_exception_table), limits::bytecode_bytes);
  if (!handlers || !link_handlers(instructions, *handlers)) return {};
  return instructions;
}

}  // namespace unknot::python
