#include "core/python/bytecode/expressions.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "core/python/bytecode/control_flow.h"
#include "core/python/bytecode/scope.h"
#include "core/python/limits.h"

namespace unknot::python {
namespace {

// Only the top of the stack is tracked. An instruction that is not understood forgets all of it, and what
// is then popped is unknown. One pass is enough, since no expression spans a backward jump.
class OperandTracer {
 public:
  OperandTracer(const Objects& objects, Address code, const SlotLayout& slots,
                std::span<const Instruction> instructions)
      : objects_(objects),
        minor_(objects.layout.minor),
        slots_(slots),
        instructions_(instructions),
        names_(objects.tuple_items(objects.pointer(code, objects.layout.code_names), limits::bytecode_bytes)),
        constants_(objects.tuple_items(objects.pointer(code, objects.layout.code_constants),
                                       limits::bytecode_bytes)) {}

  Operands trace() && {
    intern({});
    result_.values.resize(instructions_.size());
    for (; index_ < instructions_.size(); ++index_) {
      const Instruction& instruction = instructions_[index_];
      const bool is_fallen_into = index_ == 0 || falls_through(instructions_[index_ - 1]);
      auto jumped = at_targets_.extract(index_);
      if (!is_fallen_into) stack_.clear();
      if (jumped) stack_ = is_fallen_into ? merged(stack_, jumped.mapped()) : std::move(jumped.mapped());
      step(instruction, instruction.argument);
      if (instruction.target > index_) {
        const auto [known, is_new] = at_targets_.try_emplace(*instruction.target, stack_);
        if (!is_new) known->second = merged(known->second, stack_);
      }
      if (instruction.operation == Operation::branch_or_pop) pop();
      if (stack_.size() > limits::searched_stack_slots) stack_.clear();
    }
    return std::move(result_);
  }

 private:
  using Terms = std::vector<TermId>;
  using TermKind = Term::Kind;

  // Where paths meet, as in `a if c else b`, the value is computed from that of each.
  Terms merged(const Terms& one, const Terms& other) {
    Terms both(std::min(one.size(), other.size()));
    std::transform(
        one.end() - std::ssize(both), one.end(), other.end() - std::ssize(both), both.begin(),
        [&](TermId a, TermId b) { return a == b ? a : intern({TermKind::computed, 0, "", {a, b}}); });
    return both;
  }

  TermId intern(Term term) {
    size_t size = 1;
    for (const TermId part : term.parts) size += sizes_[part];
    if (size > limits::expression_terms) return unknown_term;
    const auto [known, is_new] = ids_.try_emplace(term, result_.terms.size());
    if (is_new) {
      result_.terms.push_back(std::move(term));
      sizes_.push_back(size);
    }
    return known->second;
  }

  void push(TermId term) { stack_.push_back(term); }
  void produce(Term term) { push(result_.values[index_] = intern(std::move(term))); }
  void push_null() { push(intern({TermKind::null})); }
  TermId pop() { return pop(1).front(); }

  Terms pop(int64_t count) {
    Terms popped(static_cast<size_t>(std::clamp<int64_t>(count, 0, limits::searched_stack_slots + 1)));
    for (size_t i = popped.size(); i-- > 0 && !stack_.empty(); stack_.pop_back()) popped[i] = stack_.back();
    return popped;
  }

  std::string name(uint32_t index) const {
    return index < names_.size() ? objects_.text(names_[index]).value_or("") : "";
  }

  TermId local(size_t slot) {
    if (slot >= slots_.variables.size()) return unknown_term;
    return intern({TermKind::local, static_cast<int64_t>(slot), slots_.variables[slot].name.str()});
  }

  // Up to 3.10 cells are numbered apart.
  TermId cell(uint32_t index) {
    const auto first = std::ranges::find(slots_.variables, true, &VariableSlot::in_cell);
    return local(index + (minor_ >= 11 ? 0 : static_cast<size_t>(first - slots_.variables.begin())));
  }

  TermId constant(uint32_t index) {
    if (index >= constants_.size()) return unknown_term;
    if (const auto number = small_integer(objects_, constants_[index]))
      return intern({TermKind::integer, *number});
    return intern({TermKind::constant, static_cast<int64_t>(constants_[index].value())});
  }

  TermId common_constant(uint32_t index) {
    const auto& integers = opcode_table(minor_)->common_integers;
    const auto found = integers.find(index);
    return intern(found != integers.end() ? Term{TermKind::integer, found->second}
                                          : Term{TermKind::constant});
  }

  void assign(TermId target) { result_.assignments.push_back({index_, target, pop()}); }

  // `below` is how many slots the function takes.
  void call(int64_t below, Terms arguments) {
    Terms parts = pop(below);
    std::erase(parts, intern({TermKind::null}));
    if (parts.empty()) parts.push_back(unknown_term);
    parts.insert(parts.end(), arguments.begin(), arguments.end());
    CallSite site{index_, index_, parts.front(), Terms(parts.begin() + 1, parts.end())};
    if (const Term& keywords = result_.terms[std::exchange(keywords_, unknown_term)];
        keywords.kind == TermKind::constant) {
      const Address tuple(static_cast<uint64_t>(keywords.number));
      for (const Address keyword : objects_.tuple_items(tuple, site.arguments.size()))
        site.keywords.push_back(objects_.text(keyword).value_or(""));
    }
    result_.calls.push_back(std::move(site));
    produce({TermKind::call, 0, "", std::move(parts)});
  }

  void call_unpacking(const Instruction& instruction) {
    const int64_t below = minor_ >= 11 ? 2 : 1;
    pop(1 - instruction.opcode->stack_effect(instruction.argument) - below);
    call(below, {unknown_term});
  }

  // An `await` is a few instructions in a row. 3.11 has none to end it: its SEND jumps past them.
  void await_call() {
    constexpr size_t longest_await = 10;
    if (result_.calls.empty() || result_.calls.back().instruction + 1 != index_) return;
    for (size_t i = index_; i < std::min(index_ + longest_await, instructions_.size()); ++i) {
      if (instructions_[i].operation != (minor_ == 11 ? Operation::send : Operation::end_await)) continue;
      result_.calls.back().completed_by = i;
      return;
    }
  }

  void rearrange(Operation operation, uint32_t depth) {
    Terms top = pop(std::max(depth, 1U));
    if (operation == Operation::copy) top.push_back(top.front());
    if (operation == Operation::swap) std::swap(top.front(), top.back());
    if (operation == Operation::rotate) std::rotate(top.begin(), top.end() - 1, top.end());
    stack_.insert(stack_.end(), top.begin(), top.end());
  }

  void step(const Instruction& instruction, uint32_t argument) {
    // From 3.11 and 3.12 on, the lowest bit of these two says that a call follows.
    const uint32_t global_flags = minor_ >= 11 ? 1 : 0;
    const uint32_t attribute_flags = minor_ >= 12 ? 1 : 0;
    switch (instruction.operation) {
      case Operation::nothing:
      case Operation::jump: return;
      case Operation::load_local: return push(local(argument));
      case Operation::load_cell: return push(cell(argument));
      case Operation::load_name: return push(intern({TermKind::global, 0, name(argument)}));
      case Operation::load_constant: return push(constant(argument));
      case Operation::load_integer: return push(intern({TermKind::integer, argument}));
      case Operation::load_common_constant: return push(common_constant(argument));
      case Operation::load_item: return produce({TermKind::item, 0, "", pop(2)});
      case Operation::load_global:
        // Up to 3.12 the null comes first, since attributes of the global may be looked up before the call.
        if ((argument & global_flags) != 0 && minor_ <= 12) push_null();
        push(intern({TermKind::global, 0, name(argument >> global_flags)}));
        if ((argument & global_flags) != 0 && minor_ > 12) push_null();
        return;
      case Operation::load_attribute:
        produce({TermKind::attribute, 0, name(argument >> attribute_flags), pop(1)});
        if ((argument & attribute_flags) != 0) push_null();
        return;
      case Operation::load_method:
        produce({TermKind::attribute, 0, name(argument), pop(1)});
        return push_null();
      case Operation::load_two_locals: push(local(argument >> 4)); return push(local(argument & 15));
      case Operation::store_local: return assign(local(argument));
      case Operation::store_cell: return assign(cell(argument));
      case Operation::store_name: return assign(intern({TermKind::global, 0, name(argument)}));
      case Operation::store_attribute:
        return assign(intern({TermKind::attribute, 0, name(argument), pop(1)}));
      case Operation::store_item: return assign(intern({TermKind::item, 0, "", pop(2)}));
      case Operation::store_two_locals: assign(local(argument >> 4)); return assign(local(argument & 15));
      case Operation::store_and_load_local: assign(local(argument >> 4)); return push(local(argument & 15));
      case Operation::push_null: return push_null();
      case Operation::pop: pop(); return;
      case Operation::copy:
      case Operation::swap:
      case Operation::rotate: return rearrange(instruction.operation, argument);
      case Operation::compute:
        return produce({TermKind::computed, 0, "", pop(1 - instruction.opcode->stack_effect(argument))});
      case Operation::keyword_names: keywords_ = constant(argument); return;
      case Operation::call_with_keywords: keywords_ = pop(); [[fallthrough]];
      case Operation::call: return call(2, pop(argument));
      case Operation::call_function_with_keywords: keywords_ = pop(); [[fallthrough]];
      case Operation::call_function: return call(1, pop(argument));
      case Operation::call_unpacking: return call_unpacking(instruction);
      case Operation::branch: result_.values[index_] = pop(); return;
      case Operation::branch_or_pop: return push(result_.values[index_] = pop());
      case Operation::await: await_call(); [[fallthrough]];
      default: stack_.clear();
    }
  }

  const Objects& objects_;
  int minor_;
  const SlotLayout& slots_;
  std::span<const Instruction> instructions_;
  std::vector<Address> names_;
  std::vector<Address> constants_;

  Operands result_;
  std::map<Term, TermId> ids_;
  std::vector<size_t> sizes_;  // By term.
  size_t index_ = 0;
  Terms stack_;
  std::map<size_t, Terms> at_targets_;
  TermId keywords_ = unknown_term;  // Of the next call.
};

}  // namespace

bool Operands::contains(TermId whole, TermId part) const {
  // A term's parts are older than it, so each is visited once if the newest goes first.
  for (std::set<TermId> open{whole}; !open.empty() && *open.rbegin() >= part;) {
    const TermId newest = open.extract(std::prev(open.end())).value();
    if (newest == part) return true;
    open.insert(terms[newest].parts.begin(), terms[newest].parts.end());
  }
  return false;
}

Operands trace_operands(const Objects& objects, Address code, const SlotLayout& slots,
                        std::span<const Instruction> instructions) {
  return OperandTracer(objects, code, slots, instructions).trace();
}

}  // namespace unknot::python
