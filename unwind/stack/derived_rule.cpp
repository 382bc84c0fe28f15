#include "unwind/stack/derived_rule.h"

#include <dwarf.h>

#include <algorithm>

#include "unwind/limits.h"
#include "unwind/stack/x86_64_paths.h"

namespace unknot {
namespace {

using namespace x86_64;

constexpr int64_t word = 8;
constexpr std::array<size_t, 16> dwarf_numbers{0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
constexpr std::array<int, 6> callee_saved{rbx, rbp, 12, 13, 14, 15};

Expression sum_of(Value value) {
  return {{DW_OP_bregx, dwarf_numbers[value.base], static_cast<uint64_t>(value.offset)}};
}

Expression place_of(Value value) {
  if (value.base == no_register) return {{DW_OP_regx, FrameRegisters::capacity}};  // No frame knows this one.
  Expression place = sum_of(value);
  if (!value.loaded) place.push_back({DW_OP_stack_value});
  return place;
}

UnwindRule rule_returning_from(Value slot, Value return_address) {
  return {.cfa = sum_of(slot + word),
          .saved = {{x86_64_processor().program_counter, place_of(return_address)}}};
}

// Of `call function`, or of a call through the linker's table.
std::optional<Address> function_called_before(Address return_address, Memory& memory) {
  for (const uint64_t length : {5, 6}) {
    const auto call = decode(memory, return_address - length);
    if (call && call->next == return_address && call->is_call()) return target_of(*call, memory);
  }
  return std::nullopt;
}

bool is_seen_to_return(Address function, Memory& memory) {
  const auto is_balanced = [](const Path& path) { return path.registers[rsp] == Value{rsp}; };
  return path_to_return(memory, Path(function, false), is_balanced).has_value();
}

// The way out of a function undoes all that it has done to the stack.
std::optional<UnwindRule> rule_by_way_out(Address pc, bool in_call, Memory& memory) {
  const auto path = path_to_return(memory, Path(pc, in_call), [](const Path& end) {
    return end.load(end.registers[rsp]).base != no_register;
  });
  if (!path) return std::nullopt;
  UnwindRule rule = rule_returning_from(path->registers[rsp], path->load(path->registers[rsp]));
  for (const int number : callee_saved)
    rule.saved.push_back({dwarf_numbers[number], place_of(path->registers[number])});
  return rule;
}

// `depth` is how far the way in has moved the stack.
UnwindRule rule_undoing(const Path& way_in, int64_t depth) {
  UnwindRule rule = rule_returning_from({rsp, depth}, {rsp, depth, true});
  for (const int number : callee_saved) {
    const auto saved = std::ranges::find(way_in.stores, Value{number}, &Path::Store::value);
    if (saved != way_in.stores.end() && saved->address.base == rsp) {
      rule.saved.push_back({dwarf_numbers[number], place_of({rsp, depth + saved->address.offset, true})});
    } else if (way_in.registers[number] != Value{number}) {
      rule.saved.push_back({dwarf_numbers[number], place_of({})});
    }
  }
  return rule;
}

// The stack is full of stale return addresses. The true one follows a call to a function that gets to `pc`
// with just as much on the stack as lies below that slot.
std::optional<UnwindRule> rule_by_way_in(const FrameRegisters& frame, AddressSpace& space, Memory& memory) {
  size_t tried = 0;
  for (int64_t depth = 0; std::cmp_less(depth, limits::derived_frame_bytes); depth += word) {
    const auto slot = memory.read<Address>(frame.sp() + depth);
    if (!slot) break;
    const auto function = space.is_code(*slot) ? function_called_before(*slot, memory) : std::nullopt;
    if (!function) continue;
    const auto way_in = path_to(frame.pc(), memory, Path(*function, false));
    if (way_in && way_in->registers[rsp] == Value{rsp, -depth}) return rule_undoing(*way_in, depth);
    if (++tried == limits::derived_frame_callers) break;
  }
  return std::nullopt;
}

// `exit(main(...))` and `pthread_exit(start(...))`, with which musl begins each thread.
bool passes_result_to_exit(Address pc, Memory& memory) {
  const auto move = decode(memory, pc);
  if (!move || move->opcode != 0x89 || move->reg != rax || move->direct != rdi) return false;
  const auto call = decode(memory, move->next);
  const auto function = call && call->is_call() ? target_of(*call, memory) : std::nullopt;
  return function && !is_seen_to_return(*function, memory);
}

}  // namespace

std::optional<UnwindRule> derive_unwind_rule(const FrameRegisters& frame, bool in_call, AddressSpace& space,
                                             Memory& memory) {
  const Address pc = frame.pc();
  if (frame.processor().architecture != Architecture::x86_64 || !space.is_code(in_call ? pc - 1 : pc))
    return std::nullopt;
  const auto callee = in_call ? function_called_before(pc, memory) : std::nullopt;
  // What follows a call that never returns may be a stray part of another function.
  const bool goes_on = !callee || is_seen_to_return(*callee, memory);
  auto rule = goes_on ? rule_by_way_out(pc, in_call, memory) : std::nullopt;
  if (!rule) rule = rule_by_way_in(frame, space, memory);
  if (!rule && in_call && !callee && passes_result_to_exit(pc, memory))
    rule = UnwindRule{.cfa = sum_of({rsp, word}), .outermost = true};
  return rule;
}

}  // namespace unknot
