#include "core/python/bytecode/control_flow.h"

#include <algorithm>

namespace unknot::python {
namespace {

bool sets_up_handler(const Instruction& instruction) {
  return instruction.operation == Operation::setup_try || instruction.operation == Operation::setup_with;
}

}  // namespace

bool falls_through(const Instruction& instruction) {
  constexpr std::array leave{Operation::jump, Operation::return_value, Operation::raise,
                             Operation::break_loop, Operation::continue_loop};
  return std::ranges::count(leave, instruction.operation) == 0;
}

ControlFlow::ControlFlow(std::span<const Instruction> instructions) : edges_(instructions.size()) {
  std::vector<size_t> loops;  // The open SETUP_LOOP instructions.
  for (size_t i = 0; i < instructions.size(); ++i) {
    const Instruction& instruction = instructions[i];
    const Operation operation = instruction.operation;
    const bool has_next = i + 1 < instructions.size();
    while (!loops.empty() && instructions[loops.back()].target <= i) loops.pop_back();
    if (has_next && falls_through(instruction))
      edges_[i].push_back({i + 1, operation == Operation::send ? Outcome::suspends : Outcome::completes});
    if (instruction.handler) edges_[i].push_back({*instruction.handler, Outcome::raises});
    if ((operation == Operation::break_loop || operation == Operation::continue_loop) && !loops.empty())
      link_loop_exit(instructions, i, loops.back());
    if (!instruction.target || sets_up_handler(instruction)) continue;
    if (operation == Operation::setup_loop) {
      loops.push_back(i);
      continue;
    }
    edges_[i].push_back({*instruction.target});
    if (operation == Operation::call_finally && has_next)
      link_through_finally(instructions, *instruction.target, i + 1);
  }
}

// Up to 3.8 a `finally` is compiled once, and its END_FINALLY goes on to wherever control was heading.
void ControlFlow::link_through_finally(std::span<const Instruction> instructions, size_t block,
                                       size_t destination) {
  size_t depth = 0;
  for (size_t i = block; i < std::min(instructions.size(), block + limits::finally_instructions); ++i) {
    if (sets_up_handler(instructions[i])) ++depth;
    if (instructions[i].operation == Operation::end_finally && depth-- == 0)
      return edges_[i].push_back({destination});
  }
}

void ControlFlow::link_loop_exit(std::span<const Instruction> instructions, size_t exit, size_t loop) {
  const size_t end = *instructions[loop].target;
  const size_t destination = instructions[exit].target.value_or(end);
  edges_[exit].push_back({destination});
  size_t inner = exit;
  for (int depth = 0; depth < limits::nested_blocks; ++depth) {
    const auto block = instructions[inner].handler;
    if (!block || *block >= end) break;
    link_through_finally(instructions, *block, destination);
    inner = *block;
  }
}

InstructionSet ControlFlow::reachable_from(std::vector<size_t> starts,
                                           std::span<const size_t> barriers) const {
  InstructionSet reached(edges_.size());
  InstructionSet is_barrier(edges_.size());
  for (const size_t barrier : barriers) is_barrier[barrier] = true;
  while (!starts.empty()) {
    const size_t from = starts.back();
    starts.pop_back();
    if (reached[from]) continue;
    reached[from] = true;
    for (const Edge& edge : edges_[from]) {
      if (edge.outcome != Outcome::completes || !is_barrier[from]) starts.push_back(edge.to);
    }
  }
  return reached;
}

InstructionSet ControlFlow::reachable_after(size_t instruction, std::span<const size_t> barriers) const {
  std::vector<size_t> starts;
  for (const Edge& edge : edges_[instruction]) starts.push_back(edge.to);
  return reachable_from(std::move(starts), barriers);
}

InstructionSet ControlFlow::cycles_through(size_t instruction, const InstructionSet& allowed) const {
  std::vector<std::vector<size_t>> sources(edges_.size());
  for (std::vector<size_t> open{instruction}; !open.empty();) {
    const size_t from = open.back();
    open.pop_back();
    for (const Edge& edge : edges_[from]) {
      if (edge.outcome == Outcome::suspends || !allowed[edge.to]) continue;
      if (sources[edge.to].empty() && edge.to != instruction) open.push_back(edge.to);
      sources[edge.to].push_back(from);
    }
  }
  InstructionSet cycles(edges_.size());
  for (std::vector<size_t> open = sources[instruction]; !open.empty();) {
    const size_t to = open.back();
    open.pop_back();
    if (cycles[to]) continue;
    cycles[to] = true;
    open.insert(open.end(), sources[to].begin(), sources[to].end());
  }
  return cycles;
}

// Without a loop's first instruction, only the loops inside it are still cycles.
std::optional<InstructionSet> ControlFlow::innermost_loop(size_t instruction) const {
  std::optional<InstructionSet> loop;
  InstructionSet allowed(edges_.size(), true);
  for (int depth = 0; depth < limits::nested_blocks; ++depth) {
    allowed = cycles_through(instruction, allowed);
    if (!allowed[instruction]) break;
    loop = allowed;
    *std::find(allowed.begin(), allowed.end(), true) = false;
  }
  return loop;
}

bool ControlFlow::has_exit(const InstructionSet& loop) const {
  const auto leaves = [&](const Edge& edge) { return edge.outcome == Outcome::completes && !loop[edge.to]; };
  for (size_t from = 0; from < edges_.size(); ++from) {
    if (loop[from] && std::ranges::any_of(edges_[from], leaves)) return true;
  }
  return false;
}

}  // namespace unknot::python
