#include "core/python/locals.h"

#include <algorithm>

#include "core/python/dict.h"
#include "core/python/limits.h"

namespace unknot::python {
namespace {

// Macros, so DWARF has no record of them.
constexpr uint64_t co_optimized = 0x01;
constexpr uint8_t co_fast_hidden = 0x10;
constexpr uint8_t co_fast_cell_or_free = 0x40 | 0x80;
constexpr uint64_t int_tag = 3;

void add_slots(const Objects& objects, Address names, bool in_cell, std::vector<VariableSlot>& slots) {
  for (const Address name : objects.tuple_items(names, limits::frame_variables)) {
    slots.push_back({Text(objects.text(name).value_or("")), in_cell});
  }
}

// Up to 3.10 cells and free variables have names of their own, and slots after the others.
SlotLayout read_slot_layout(const Objects& objects, Address code) {
  const Layout& layout = objects.layout;
  SlotLayout slots{
      .stack_capacity = objects.get(code, layout.code_stack_size).value_or(0),
      .uses_dict = (objects.get(code, layout.code_flags).value_or(0) & co_optimized) == 0,
  };
  add_slots(objects, objects.pointer(code, layout.code_variable_names), false, slots.variables);
  add_slots(objects, objects.pointer(code, layout.code_cell_names), true, slots.variables);
  add_slots(objects, objects.pointer(code, layout.code_free_names), true, slots.variables);
  const std::string kinds =
      objects.bytes(objects.pointer(code, layout.code_variable_kinds), limits::frame_variables).value_or("");
  for (size_t i = 0; i < std::min(kinds.size(), slots.variables.size()); ++i) {
    slots.variables[i].in_cell = (static_cast<uint8_t>(kinds[i]) & co_fast_cell_or_free) != 0;
    slots.variables[i].hidden = (static_cast<uint8_t>(kinds[i]) & co_fast_hidden) != 0;
  }
  return slots;
}

}  // namespace

std::optional<int64_t> tagged_int(Address value) {
  if ((value.value() & int_tag) != int_tag) return std::nullopt;
  return static_cast<int64_t>(value.value()) >> 2;
}

const SlotLayout& Locals::layout_of(const Code& code) {
  const auto [known, is_new] = layouts_.try_emplace(code.address);
  if (is_new) known->second = read_slot_layout(objects_, code.address);
  return known->second;
}

Address Locals::slot(const PythonFrame& frame, size_t index) const {
  const Address bits =
      objects_.memory.follow(frame.address + objects_.layout.frame_slots + index * sizeof(Address));
  return objects_.layout.minor >= 14 && tagged_int(bits) ? bits : untagged(bits);
}

Address Locals::stack_slot(const PythonFrame& frame, size_t depth) {
  const SlotLayout& slots = layout_of(*frame.code);
  return depth < slots.stack_capacity ? slot(frame, slots.variables.size() + depth) : Address();
}

std::optional<size_t> Locals::stack_depth(const PythonFrame& frame) {
  const Layout& layout = objects_.layout;
  const SlotLayout& slots = layout_of(*frame.code);
  auto depth = objects_.get(frame.address, layout.frame_stack_depth);
  if (const auto in_use = objects_.get(frame.address, layout.frame_slots_in_use)) {
    depth = *in_use - slots.variables.size();
  } else if (const Address end = objects_.pointer(frame.address, layout.frame_stack_end)) {
    depth = (end - (frame.address + layout.frame_slots)) / sizeof(Address) - slots.variables.size();
  }
  return depth <= slots.stack_capacity ? depth : std::nullopt;
}

Address Locals::variable(const PythonFrame& frame, size_t index, const VariableSlot& kind) const {
  const Address value = slot(frame, index);
  // An inlined comprehension may borrow a cell's slot for a plain value.
  if (!value || !kind.in_cell || objects_.type_name(value) != "cell") return value;
  return objects_.pointer(value, objects_.layout.cell_content);
}

Address Locals::named(const PythonFrame& frame, std::string_view name) {
  for (const NamedValue& variable : of(frame)) {
    if (variable.name == name) return variable.value;
  }
  return {};
}

std::vector<NamedValue> Locals::of(const PythonFrame& frame) {
  const SlotLayout& slots = layout_of(*frame.code);
  std::vector<NamedValue> variables;
  for (size_t i = 0; i < slots.variables.size(); ++i) {
    const VariableSlot& kind = slots.variables[i];
    if (kind.name.empty() || (slots.uses_dict && !kind.hidden)) continue;
    if (const Address value = variable(frame, i, kind)) variables.push_back({kind.name, value});
  }
  if (!slots.uses_dict) return variables;

  const size_t hidden = variables.size();
  const Address dict = objects_.pointer(frame.address, objects_.layout.frame_locals);
  for_each_item(objects_, dict, [&](Address key, Address value) {
    const Text name(objects_.text(key).value_or(""));
    const bool shadowed = std::ranges::count(std::span(variables).first(hidden), name, &NamedValue::name) > 0;
    if (!name.empty() && !shadowed) variables.push_back({name, value});
    return variables.size() < limits::frame_variables;
  });
  return variables;
}

}  // namespace unknot::python
