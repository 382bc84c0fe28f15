#include "core/python/frame_state.h"

#include <algorithm>
#include <ranges>

#include "core/base/scan.h"
#include "core/python/bytecode/instructions.h"
#include "core/python/bytecode/loops.h"
#include "core/python/limits.h"
#include "core/python/locals.h"

namespace unknot::python {
namespace {

// The iterators of ranges and sequences start with their position. 0 for any other object.
uint64_t position_of(const Objects& objects, Address object) {
  if (!object || !is_any(objects.type_name(object), {"range_iterator", "list_iterator", "tuple_iterator",
                                                     "enumerate", "itertools.count"}))
    return 0;
  const uint64_t head_bytes = (objects.layout.free_threaded ? 4 : 2) * word_bytes;
  return objects.memory.read<uint64_t>(object + head_bytes).value_or(0);
}

}  // namespace

size_t hash_of_state(const Objects& objects, std::span<const PythonFrame> frames) {
  if (frames.empty()) return 0;
  // Other threads may well run the code of outer frames, such as a decorator's.
  size_t hash = std::hash<std::string>()(read_code_units(objects, frames.front().code->address).value_or(""));
  Locals locals(objects);
  for (const PythonFrame& frame : frames | std::views::take(limits::loop_frames)) {
    const SlotLayout& slots = locals.layout_of(*frame.code);
    for (size_t i = 0; i < std::min(slots.variables.size(), limits::searched_stack_slots); ++i)
      hash = mix_hash(hash, locals.slot(frame, i).value());
    for (size_t depth = 0; depth < std::min(slots.stack_capacity, limits::searched_stack_slots); ++depth) {
      const Address value = locals.stack_slot(frame, depth);
      hash = mix_hash(mix_hash(hash, value.value()), position_of(objects, value));
    }
  }
  return hash;
}

}  // namespace unknot::python
