#include "unwind/stack/unwind_rule.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <cstdlib>
#include <memory>
#include <utility>

namespace unknot {
namespace {

Expression copy_of(const Dwarf_Op* operations, size_t count) {
  Expression expression;
  for (const Dwarf_Op& step : std::span(operations, count))
    expression.push_back({step.atom, step.number, step.number2});
  return expression;
}

std::optional<uint64_t> combine(uint8_t code, uint64_t left, uint64_t right) {
  const auto order = static_cast<int64_t>(left) <=> static_cast<int64_t>(right);
  switch (code) {
    case DW_OP_plus: return left + right;
    case DW_OP_minus: return left - right;
    case DW_OP_mul: return left * right;
    case DW_OP_and: return left & right;
    case DW_OP_or: return left | right;
    case DW_OP_xor: return left ^ right;
    case DW_OP_shl: return right < 64 ? left << right : 0;
    case DW_OP_shr: return right < 64 ? left >> right : 0;
    case DW_OP_eq: return std::is_eq(order);
    case DW_OP_ne: return std::is_neq(order);
    case DW_OP_lt: return std::is_lt(order);
    case DW_OP_le: return std::is_lteq(order);
    case DW_OP_gt: return std::is_gt(order);
    case DW_OP_ge: return std::is_gteq(order);
    default: return std::nullopt;
  }
}

// The operations that compilers and hand-written unwind tables use. There are no jumps, so it always ends.
class Evaluator {
 public:
  Evaluator(const FrameRegisters& frame, Memory& memory) : frame_(frame), memory_(memory) {}

  void set_cfa(uint64_t cfa) { cfa_ = cfa; }

  std::optional<uint64_t> value_of(std::span<const Operation> expression) {
    depth_ = 0;
    for (const Operation& operation : expression) {
      const auto value = result_of(operation);
      if (!value || depth_ == stack_.size()) return std::nullopt;
      stack_[depth_++] = *value;
    }
    return pop();
  }

  // A register's rule gives where it is saved, unless it names a register or ends by saying otherwise.
  std::optional<uint64_t> saved_at(std::span<const Operation> place) {
    if (place.back().code == DW_OP_regx) return frame_.get(place.back().first);
    if (place.back().code == DW_OP_stack_value) return value_of(place.first(place.size() - 1));
    return load(value_of(place));
  }

 private:
  std::optional<uint64_t> pop() { return depth_ > 0 ? std::optional(stack_[--depth_]) : std::nullopt; }
  std::optional<uint64_t> load(std::optional<uint64_t> address) {
    return address ? memory_.read<uint64_t>(Address(*address)) : std::nullopt;
  }
  static std::optional<uint64_t> add(std::optional<uint64_t> value, uint64_t offset) {
    return value ? std::optional(*value + offset) : std::nullopt;
  }

  std::optional<uint64_t> result_of(const Operation& operation) {
    const uint8_t code = operation.code;
    if (code >= DW_OP_lit0 && code <= DW_OP_lit31) return code - DW_OP_lit0;
    if (code >= DW_OP_const1u && code <= DW_OP_consts) return operation.first;
    if (code >= DW_OP_breg0 && code <= DW_OP_breg31)
      return add(frame_.get(code - DW_OP_breg0), operation.first);
    switch (code) {
      case DW_OP_call_frame_cfa: return cfa_;
      case DW_OP_plus_uconst: return add(pop(), operation.first);
      case DW_OP_bregx: return add(frame_.get(operation.first), operation.second);
      case DW_OP_deref: return load(pop());
      case DW_OP_dup: return depth_ > 0 ? std::optional(stack_[depth_ - 1]) : std::nullopt;
      case DW_OP_drop: return pop() ? pop() : std::nullopt;
      default: break;
    }
    const auto right = pop();
    const auto left = pop();
    return left && right ? combine(code, *left, *right) : std::nullopt;
  }

  const FrameRegisters& frame_;
  Memory& memory_;
  std::optional<uint64_t> cfa_;
  std::array<uint64_t, 16> stack_{};
  size_t depth_ = 0;
};

}  // namespace

std::optional<UnwindRule> read_unwind_rule(const Processor& processor, Dwarf_CFI* tables, uint64_t address) {
  Dwarf_Frame* row = nullptr;
  if (tables == nullptr || dwarf_cfi_addrframe(tables, address, &row) != 0) return std::nullopt;
  const std::unique_ptr<Dwarf_Frame, decltype(&std::free)> owner(row, std::free);
  UnwindRule rule;
  const int return_address = dwarf_frame_info(row, &rule.begin, &rule.end, &rule.signal_frame);
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  if (return_address < 0 || dwarf_frame_cfa(row, &operations, &count) != 0 || count == 0) return std::nullopt;
  rule.cfa = copy_of(operations, count);
  for (size_t number = 0; number < processor.register_names.size(); ++number) {
    const bool is_pc = number == processor.program_counter;
    std::array<Dwarf_Op, 3> space{};
    if (dwarf_frame_register(row, is_pc ? return_address : static_cast<int>(number), space.data(),
                             &operations, &count) != 0) {
      return std::nullopt;
    }
    if (count > 0) rule.saved.push_back({number, copy_of(operations, count)});
    // A leaf function leaves the return address in the link register, where there is one.
    const bool in_register =
        is_pc && count == 0 && operations == nullptr && std::cmp_not_equal(return_address, number);
    if (in_register) rule.saved.push_back({number, {{DW_OP_regx, static_cast<uint64_t>(return_address)}}});
    if (is_pc) rule.outermost = count == 0 && !in_register;
  }
  return rule;
}

void settle_stack_pointer(const UnwindRule& rule, FrameRegisters& frame, Memory& memory) {
  const Processor& processor = frame.processor();
  Evaluator evaluator(frame, memory);
  const auto cfa = evaluator.value_of(rule.cfa);
  const auto record = frame.get(processor.frame_pointer);
  if (!cfa || !record) return;
  evaluator.set_cfa(*cfa);
  for (const auto& [number, place] : rule.saved) {
    const auto slot = number == processor.frame_pointer ? evaluator.value_of(place) : std::nullopt;
    if (slot && *slot < *record) frame.set(processor.stack_pointer, frame.sp().value() + (*record - *slot));
  }
}

std::optional<UnwindStep> apply(const UnwindRule& rule, const FrameRegisters& frame, Memory& memory) {
  Evaluator evaluator(frame, memory);
  const auto cfa = evaluator.value_of(rule.cfa);
  if (!cfa) return std::nullopt;
  evaluator.set_cfa(*cfa);
  UnwindStep step{Address(*cfa), frame.blank()};
  for (const size_t number : frame.processor().callee_saved) step.caller.set(number, frame.get(number));
  step.caller.set(frame.processor().stack_pointer, cfa);
  for (const auto& [number, place] : rule.saved) step.caller.set(number, evaluator.saved_at(place));
  return step;
}

}  // namespace unknot
