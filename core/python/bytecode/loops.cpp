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

// The conditions of the loop's branches, and the values that are assigned to the variables in them.
std::vector<TermId> tested_terms(const Bytecode& bytecode, const InstructionSet& loop,
                                 std::vector<Assignment> assignments) {
  const Operands& operands = bytecode.operands;
  std::vector<TermId> tested;
  bool awaits = false;
  for (size_t i = 0; i < loop.size(); ++i) {
    const Operation operation = loop[i] ? bytecode.instructions[i].operation : Operation::nothing;
    if (operation == Operation::branch || operation == Operation::branch_or_pop)
      tested.push_back(operands.values[i]);
    awaits |= operation == Operation::await;
  }
  for (size_t next = 0; next < tested.size(); ++next) {
    const TermId condition = tested[next];
    // What a condition had on the stack before an `await` is forgotten, and may be any variable.
    const bool may_test_any = awaits && operands.contains(condition, unknown_term);
    std::erase_if(assignments, [&](const Assignment& each) {
      if (!may_test_any && !operands.contains(condition, each.target)) return false;
      tested.insert(tested.end(), {each.target, each.value});
      return true;
    });
  }
  return tested;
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
  const std::vector<TermId> tested = tested_terms(bytecode, loop, assignments);
  const Scope scope = resolver_.scope_of(frame);

  std::vector<LoopVariable> variables;
  for (const Assignment& assignment : assignments) {
    const Text name(spelling_of(operands, assignment.target));
    auto variable = std::ranges::find(variables, name, &LoopVariable::name);
    if (variable == variables.end()) variable = variables.insert(variable, {name});
    variable->update = std::max(variable->update, update_of(operands, assignment));
    variable->tested = too_many || std::ranges::count(tested, assignment.target) > 0;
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

// The frames inside the outermost loop are calls that it makes, so its actions cover theirs.
std::optional<CodeActions> LoopReader::remaining_actions(std::span<const PythonFrame> frames,
                                                         Address interpreter) {
  CodeActions actions;
  for (const PythonFrame& frame : frames | std::views::reverse | std::views::take(limits::loop_frames)) {
    const Bytecode* bytecode = bytecode_.of(*frame.code);
    const auto current =
        bytecode != nullptr ? instruction_at(bytecode->instructions, frame.offset) : std::nullopt;
    if (!current) break;
    const InstructionSet ahead = bytecode->flow.reachable_after(*current);
    if (!actions_.add(frame, ahead, interpreter, actions)) break;
    if (ahead[*current]) return actions;
  }
  return std::nullopt;
}

}  // namespace unknot::python
