// A frame's variables, and the row of slots that holds them and its value stack.
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "core/python/frames.h"

namespace unknot::python {

// From 3.14 on, a slot may hold a small int in place of an address. Nothing for a real address.
std::optional<int64_t> tagged_int(Address value);

struct NamedValue {
  Text name;
  Address value;  // An object, or a tagged int.
};

struct VariableSlot {
  Text name;
  bool in_cell = false;  // It is shared with an inner or outer function.
  bool hidden = false;   // From 3.12 on: it belongs to a comprehension inlined in a module or class.
};

// The same for all frames of one code object: a slot for each variable, then the value stack.
struct SlotLayout {
  std::vector<VariableSlot> variables;
  size_t stack_capacity = 0;
  bool uses_dict = false;  // A module or class body, which keeps its variables in a dict.
};

// Valid for one stop of the target, since the address of a freed code object is used again.
class Locals {
 public:
  explicit Locals(const Objects& objects) : objects_(objects) {}

  // The bound ones, in the order of their slots or their dict, with cells unwrapped.
  std::vector<NamedValue> of(const PythonFrame& frame);

  // Null if it is not bound.
  Address named(const PythonFrame& frame, std::string_view name);

  const SlotLayout& layout_of(const Code& code);
  // Without its tag bits; null if it is empty or unreadable.
  Address slot(const PythonFrame& frame, size_t index) const;
  // Depth 0 is the bottom. Slots above those in use hold stale addresses.
  Address stack_slot(const PythonFrame& frame, size_t depth);
  // How many stack slots are in use. Only a suspended generator's frame is sure to record that.
  std::optional<size_t> stack_depth(const PythonFrame& frame);

 private:
  Address variable(const PythonFrame& frame, size_t index, const VariableSlot& kind) const;

  const Objects& objects_;
  std::unordered_map<Address, SlotLayout> layouts_;
};

}  // namespace unknot::python
