#include "core/python/bytecode/loops.h"

#include <algorithm>
#include <ranges>

#include "core/python/line_table.h"

namespace unknot::python {
namespace {

// A suspended coroutine is a few instructions past the SEND that stands for its `await`.
std::optional<size_t> place_in_loop(const Bytecode& bytecode, int64_t offset) {
  constexpr size_t longest_suspension = 3;
  const auto index = instruction_at(bytecode.instructions, offset);
  for (size_t back = 1; index && back <= std::min(*index, longest_suspension); ++back) {
    const Instruction& earlier = bytecode.instructions[*index - back];
    if (earlier.operation == Operation::send && earlier.target > index) return *index - back;
  }
  return index;
}

std::string spelling_of(const Operands& operands, TermId id) {
  const Term& term = operands.terms[id];
  if (term.kind == Term::Kind::attribute) return spelling_of(operands, term.parts[0]) + "." + term.name;
  if (term.kind == Term::Kind::item)
    return spelling_of(operands, term.parts[0]) + "[" + std::to_string(term.parts[1]) + "]";
  return term.name;
}

VariableUpdate update_of(const Operands& operands, const Assignment& assignment) {
  if (!operands.contains(assignment.value, assignment.target)) return VariableUpdate::replaced;
  const Term& value = operands.terms[assignment.value];
  const bool counts = std::ranges::all_of(value.parts, [&](TermId part) {
    const Term::Kind kind = operands.terms[part].kind;
    return part == assignment.target || kind == Term::Kind::integer || kind == Term::Kind::constant;
  });
  return counts ? VariableUpdate::counted : VariableUpdate::accumulated;
}

// Nothing if one is incomplete: what it had on the stack before an `await` is forgotten.
std::optional<std::vector<TermId>> conditions_in(const Bytecode& bytecode, const InstructionSet& loop) {
  InstructionSet starts_handler(loop.size());
  for (const Instruction& instruction : bytecode.instructions) {
    if (instruction.handler) starts_handler[*instruction.handler] = true;
  }
  std::vector<TermId> conditions;
  bool after_await = false;
  for (size_t i = 0; i < loop.size(); ++i) {
    if (!loop[i]) continue;
    const Operation operation = bytecode.instructions[i].operation;
    after_await = operation == Operation::await || (after_await && !starts_handler[i]);
    if (operation != Operation::branch && operation != Operation::branch_or_pop) continue;
    conditions.push_back(bytecode.operands.values[i]);
    if (after_await && bytecode.operands.contains(conditions.back(), unknown_term)) return std::nullopt;
  }
  return conditions;
}

// Those on which none of `tested` depends, be it through other variables.
std::vector<Assignment> untested_among(std::vector<Assignment> assignments, const Operands& operands,
                                       std::vector<TermId> tested) {
  while (!tested.empty()) {
    const TermId condition = tested.back();
    tested.pop_back();
    std::erase_if(assignments, [&](const Assignment& each) {
      const bool is_tested = operands.contains(condition, each.target);
      if (is_tested) tested.push_back(each.value);
      return is_tested;
    });
  }
  return assignments;
}

}  // namespace

std::vector<LoopVariable> LoopReader::variables_of(const PythonFrame& frame, const Bytecode& bytecode,
                                                   const InstructionSet& loop) {
  const Operands& operands = bytecode.operands;
  std::vector<Assignment> assignments;
  std::ranges::copy_if(operands.assignments, std::back_inserter(assignments),
                       [&](const Assignment& each) { return loop[each.instruction]; });
  // Without knowing all of them, none can be called untested.
  const bool too_many = assignments.size() > limits::loop_assignments;
  if (too_many) assignments.resize(limits::loop_assignments);
  const auto conditions = too_many ? std::nullopt : conditions_in(bytecode, loop);
  const auto untested =
      conditions ? untested_among(assignments, operands, *conditions) : std::vector<Assignment>();
  const Scope scope = resolver_.scope_of(frame);

  std::vector<LoopVariable> variables;
  for (const Assignment& assignment : assignments) {
    const Text name(spelling_of(operands, assignment.target));
    auto variable = std::ranges::find(variables, name, &LoopVariable::name);
    if (variable == variables.end()) variable = variables.insert(variable, {name});
    variable->update = std::max(variable->update, update_of(operands, assignment));
    variable->tested = std::ranges::count(untested, assignment.target, &Assignment::target) == 0;
    if (operands.terms[assignment.target].kind != Term::Kind::local)
      variable->value = small_integer(objects_, resolver_.resolve(operands, assignment.target, scope));
  }
  return variables;
}

std::optional<PythonLoop> LoopReader::loop_around(const PythonFrame& frame, Address interpreter) {
  const Code& code = *frame.code;
  const Bytecode* bytecode = bytecode_.of(code);
  const auto current = bytecode != nullptr ? place_in_loop(*bytecode, frame.offset) : std::nullopt;
  const auto body = current ? bytecode->flow.innermost_loop(*current) : std::nullopt;
  if (!body) return std::nullopt;
  PythonLoop loop{.file = code.file,
                  .function = code.name,
                  .line = line_at(objects_.layout.minor, code.line_table, code.first_line, frame.offset),
                  .has_exit = bytecode->flow.has_exit(*body),
                  .variables = variables_of(frame, *bytecode, *body)};
  if (CodeActions actions; actions_.add(frame, *body, interpreter, actions))
    loop.actions = std::move(actions);
  return loop;
}

const LoopReader::CodeAhead& LoopReader::code_after(const PythonFrame& frame) {
  const auto [known, is_new] = code_after_.try_emplace({frame.code->address, frame.offset});
  const Bytecode* bytecode = is_new ? bytecode_.of(*frame.code) : nullptr;
  if (const auto current =
          bytecode != nullptr ? instruction_at(bytecode->instructions, frame.offset) : std::nullopt) {
    known->second.instructions = bytecode->flow.reachable_after(*current);
    known->second.comes_back = known->second.instructions[*current];
  }
  return known->second;
}

// The frames inside the outermost loop are calls that it makes, so its actions cover theirs.
std::optional<CodeActions> LoopReader::remaining_actions(std::span<const PythonFrame> frames,
                                                         Address interpreter) {
  const auto outer = frames.last(std::min(frames.size(), limits::loop_frames)) | std::views::reverse;
  const auto loop =
      std::ranges::find_if(outer, [&](const PythonFrame& frame) { return code_after(frame).comes_back; });
  if (loop == outer.end()) return std::nullopt;
  CodeActions actions;
  const bool is_known = std::all_of(outer.begin(), loop + 1, [&](const PythonFrame& frame) {
    const InstructionSet& ahead = code_after(frame).instructions;
    return !ahead.empty() && actions_.add(frame, ahead, interpreter, actions);
  });
  return is_known ? std::optional(std::move(actions)) : std::nullopt;
}

}  // namespace unknot::python
