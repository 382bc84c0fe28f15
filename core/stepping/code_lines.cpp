#include "core/stepping/code_lines.h"

#include <algorithm>

#include "core/base/scan.h"
#include "core/python/bytecode/control_flow.h"
#include "core/python/line_table.h"

namespace unknot::stepping {
namespace {

constexpr int not_looked_up = -1;

}  // namespace

std::shared_ptr<const CodeLines> CodeLines::read(Moment& now, Address code) {
  auto described = now.codes.read(code);
  auto instructions =
      described ? python::read_instructions(now.objects, code) : std::vector<python::Instruction>();
  if (instructions.empty()) return nullptr;
  return std::make_shared<const CodeLines>(std::move(described), std::move(instructions), now.layout.minor);
}

CodeLines::CodeLines(std::shared_ptr<const python::Code> code, std::vector<python::Instruction> instructions,
                     int minor)
    : code_(std::move(code)),
      instructions_(std::move(instructions)),
      minor_(minor),
      lines_(instructions_.size(), not_looked_up) {
  if (minor_ < 11) return;
  while (body_ + 1 < instructions_.size() && !is(body_, "RESUME")) ++body_;
  ++body_;
}

bool CodeLines::returns_after(size_t index) const {
  const auto returns = [&](std::optional<size_t> next) {
    return next && *next < instructions_.size() &&
           instructions_[*next].operation == python::Operation::return_value;
  };
  return returns(index + 1) || returns(instructions_[index].target);
}

int CodeLines::line_of(size_t index) const {
  if (lines_[index] == not_looked_up)
    lines_[index] =
        python::line_at(minor_, code_->line_table, code_->first_line, instructions_[index].offset);
  return lines_[index];
}

FramePosition CodeLines::place_at(int64_t offset) const {
  constexpr int64_t longest_instruction = 32;
  if (offset > instructions_.back().offset + longest_instruction) return {};
  return {python::instruction_at(instructions_, offset)};
}

bool CodeLines::starts_line(std::optional<size_t> from, size_t to) const {
  const int line = line_of(to);
  if (line == 0 || to < body_) return false;
  const bool jumps_back = from && to < *from;
  // 3.9 has a second copy of each `finally` for exceptions, right after the first and on the same line.
  if (minor_ == 9 && from && instructions_[*from].handler == to && line_of(*from) != line) return true;
  // Up to 3.9, a jump forward into the middle of a line does not count.
  if (minor_ < 10) return to == 0 || line_of(to - 1) != line || jumps_back;
  if (is(to, "RESUME")) return false;
  if (minor_ >= 12 && is_any(instructions_[to].opcode->name, {"END_FOR", "END_SEND", "END_ASYNC_FOR"}))
    return false;
  if (!from || *from < body_ || line_of(*from) != line) return true;
  return jumps_back && (minor_ >= 12 ? is(*from, "JUMP_BACKWARD") : !is(to, "SEND"));
}

// The interpreter also moves a frame's instruction pointer to set where it will go on later.
bool CodeLines::is_bookkeeping(size_t from, size_t to) const {
  if (is(from, "YIELD_FROM")) return to + 1 == from;
  return minor_ == 12 && (is(from, "FOR_ITER") || is(from, "SEND")) && instructions_[from].target == to + 1 &&
         to != from + 1;
}

bool CodeLines::runs_next_too(size_t from, size_t to) const {
  const python::Instruction& first = instructions_[from];
  if (minor_ < 11 || first.target || first.handler == to || to == from + 1 ||
      from + 1 == instructions_.size() || !python::falls_through(first))
    return false;
  return to == from + 2 || instructions_[from + 1].target == to;
}

std::vector<size_t> CodeLines::advance(FramePosition& place, int64_t offset) const {
  const auto to = place_at(offset).instruction;
  std::optional<size_t> from = place.instruction;
  if (!to || to == from || (from && is_bookkeeping(*from, *to))) return {};
  const bool restores = from && is(*from, "RERAISE") && instructions_[*from].argument != 0 && !place.restored;
  place = {to, restores};
  if (restores) return {};
  std::vector<size_t> starts;
  if (from && runs_next_too(*from, *to)) {
    if (starts_line(from, *from + 1)) starts.push_back(*from + 1);
    from = *from + 1;
  }
  if (starts_line(from, *to)) starts.push_back(*to);
  return starts;
}

std::optional<Rewind> CodeLines::rewind(Address frame, const FramePosition& place,
                                        const std::vector<size_t>& starts) const {
  if (starts.empty() || !place.instruction || starts.front() == place.instruction) return std::nullopt;
  return Rewind{frame, instructions_[*place.instruction].offset - instructions_[starts.front()].offset,
                starts.size() > 1};
}

std::optional<LineEntry> CodeLines::function_entry() const {
  for (size_t index = body_; index < instructions_.size(); ++index) {
    if (starts_line(std::nullopt, index)) return LineEntry{index};
  }
  return std::nullopt;
}

std::optional<int> CodeLines::line_from(int line) const {
  std::optional<int> found;
  for (size_t index = body_; index < instructions_.size() && found != line; ++index) {
    if (line_of(index) >= line && (!found || line_of(index) < *found)) found = line_of(index);
  }
  return found;
}

// From 3.12 on, a comprehension is a loop in the function around it.
bool CodeLines::is_comprehension_head(size_t index) const {
  if (!is(index, "FOR_ITER")) return false;
  for (size_t inner = index + 1; inner < instructions_[index].target.value_or(0); ++inner) {
    // What a comprehension builds lies below its iterator on the stack.
    const python::Instruction& instruction = instructions_[inner];
    if (is_any(instruction.opcode->name, {"LIST_APPEND", "SET_ADD", "MAP_ADD"}) && instruction.argument > 1) {
      // A comprehension in the body of a `for` statement has a head of its own, and saves its variable first.
      for (size_t between = index + 1; between < inner; ++between) {
        if (is(between, "LOAD_FAST_AND_CLEAR") || (is(between, "BUILD_LIST") && is(between + 1, "SWAP")))
          return false;
      }
      return minor_ >= 12;
    }
  }
  return false;
}

std::vector<LineEntry> CodeLines::entries_of(int line) const {
  std::vector<bool> is_start(instructions_.size());
  std::vector<bool> is_loop_head(instructions_.size());
  const auto consider = [&](std::optional<size_t> from, std::optional<size_t> to) {
    if (!to || *to >= instructions_.size() || line_of(*to) != line || !starts_line(from, *to)) return;
    if (from > to && is_comprehension_head(*to)) return;
    is_start[*to] = true;
    if (from > to) is_loop_head[*to] = true;
  };
  consider(std::nullopt, 0);
  for (size_t from = 0; from < instructions_.size(); ++from) {
    if (python::falls_through(instructions_[from])) consider(from, from + 1);
    consider(from, instructions_[from].target);
    consider(from, instructions_[from].handler);
  }
  const python::ControlFlow flow(instructions_);
  std::vector<size_t> kept;
  std::vector<LineEntry> entries;
  for (size_t index = 0; index < instructions_.size(); ++index) {
    if (!is_start[index]) continue;
    const bool comes_first = flow.reachable_from({0}, kept)[index];
    if (!comes_first && !flow.reachable_after(index, kept)[index]) continue;
    kept.push_back(index);
    entries.push_back({index, !comes_first && is_loop_head[index]});
  }
  return entries;
}

}  // namespace unknot::stepping
