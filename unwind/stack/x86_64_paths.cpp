#include "unwind/stack/x86_64_paths.h"

#include <algorithm>
#include <deque>
#include <unordered_set>

#include "unwind/limits.h"

namespace unknot::x86_64 {
namespace {

constexpr int64_t word = 8, call_alignment = 16;

bool is_return(const Instruction& step) { return step.opcode == 0xC3; }
bool is_jump(const Instruction& step) {
  return step.opcode == 0xE9 || step.opcode == 0xEB || (step.opcode == 0xFF && step.extension == 4);
}
bool is_branch(const Instruction& step) {
  return step.opcode >> 4 == 0x7 || step.opcode >> 4 == 0x0F8 || step.opcode >> 2 == 0xE0 >> 2;
}
// Traps, hlt, and the returns that C never makes.
bool is_dead_end(const Instruction& step) {
  constexpr std::array<uint32_t, 8> codes{0xC2, 0xC8, 0xCA, 0xCB, 0xCC, 0xCF, 0xF4, 0x0F0B};
  return std::ranges::count(codes, step.opcode) > 0;
}

void store(Path& path, Value address, Value value) {
  constexpr size_t most_kept = 32;  // Registers are saved first.
  if (!address.is_sum() || (address.base != rsp && address.base != rbp)) return;
  const auto earlier = std::ranges::find(path.stores, address, &Path::Store::address);
  if (earlier != path.stores.end()) {
    earlier->value = value;
  } else if (path.stores.size() < most_kept) {
    path.stores.push_back({address, value});
  }
}

void push(Path& path, Value value) {
  path.registers[rsp] = path.registers[rsp] + -word;
  store(path, path.registers[rsp], value);
}

void pop(Path& path, int into) {
  const Value top = path.load(path.registers[rsp]);
  path.registers[rsp] = path.registers[rsp] + word;
  if (into != no_register) path.registers[into] = top;
}

void carry_out(const Instruction& step, Path& path) {
  auto& registers = path.registers;
  const uint32_t code = step.opcode;
  const bool has_register = step.direct != no_register;
  const Value address = step.base != no_register ? registers[step.base] + step.displacement : Value{};
  if (code >> 3 == 0x50 >> 3) {
    push(path, registers[step.reg]);
  } else if (code >> 3 == 0x58 >> 3) {
    pop(path, step.reg);
  } else if (code == 0x68 || code == 0x6A || code == 0x9C || (code == 0xFF && step.extension == 6)) {
    push(path, {});
  } else if (code == 0x8F || code == 0x9D) {
    pop(path, step.direct);
  } else if (code == 0xC9) {  // leave
    registers[rsp] = registers[rbp];
    pop(path, rbp);
  } else if (step.wide && code == 0x89 && !has_register) {
    store(path, address, registers[step.reg]);
  } else if (step.wide && code == 0x89) {
    registers[step.direct] = registers[step.reg];
  } else if (step.wide && code == 0x8B) {
    registers[step.reg] = has_register ? registers[step.direct] : path.load(address);
  } else if (step.wide && code == 0x8D) {
    registers[step.reg] = address;
  } else if (step.wide && (code == 0x81 || code == 0x83) && has_register && step.extension % 5 == 0) {
    registers[step.direct] =
        registers[step.direct] + (step.extension == 0 ? step.immediate : -step.immediate);
  } else if (const int changed = step.destination(); changed != no_register) {
    registers[changed] = {};
  }
}

// Code goes on after a call that never returns, but it is the next function's. That shows: the stack is
// aligned at every call, and one word off at a function's start and at its return.
bool keeps_alignment(const Path& path, int64_t expected) {
  const Value sp = path.registers[rsp];
  return !path.depth_at_call || !sp.is_sum() || sp.base != rsp ||
         (sp.offset - *path.depth_at_call - expected) % call_alignment == 0;
}

void step_over_call(Path& path) {
  const Value sp = path.registers[rsp];
  if (!path.depth_at_call && sp.is_sum() && sp.base == rsp) path.depth_at_call = sp.offset;
  for (const int scratch : {0, 1, 2, 6, 7, 8, 9, 10, 11}) path.registers[scratch] = {};
}

// Paths with fewer calls come first, since any call may be one that never returns.
std::optional<Path> search(Memory& memory, const Path& start,
                           const std::function<bool(const Path&, const Instruction&)>& is_goal) {
  std::deque<Path> open{start};
  std::unordered_set<Address> seen;
  while (!open.empty() && seen.size() < limits::followed_instructions) {
    Path path = std::move(open.front());
    open.pop_front();
    while (seen.size() < limits::followed_instructions && seen.insert(path.pc).second) {
      const auto step = decode(memory, path.pc);
      if (!step) break;
      if (is_goal(path, *step)) return path;
      if (is_return(*step) || is_dead_end(*step)) break;
      path.pc = step->next;
      if (step->is_call()) {
        if (!keeps_alignment(path, 0)) break;
        step_over_call(path);
        open.push_back(std::move(path));
        break;
      }
      if (is_jump(*step)) {
        path.pc = target_of(*step, memory).value_or(Address());
      } else if (is_branch(*step)) {
        open.push_front(path);
        open.front().pc = step->next + step->immediate;
      } else {
        carry_out(*step, path);
      }
    }
  }
  return std::nullopt;
}

}  // namespace

Path::Path(Address start, bool in_call) : pc(start) {
  for (int number = 0; number < std::ssize(registers); ++number) registers[number] = {number};
  if (in_call) step_over_call(*this);
}

Value Path::load(Value address) const {
  if (!address.is_sum()) return {};
  const auto stored = std::ranges::find(stores, address, &Store::address);
  return stored != stores.end() ? stored->value : Value{address.base, address.offset, true};
}

std::optional<Address> target_of(const Instruction& instruction, Memory& memory) {
  if (instruction.opcode != 0xFF) return instruction.next + instruction.immediate;
  const auto slot = instruction.rip_relative();
  return slot ? memory.read<Address>(*slot) : std::nullopt;
}

std::optional<Path> path_to_return(Memory& memory, const Path& start, const PathTest& wanted) {
  return search(memory, start, [&](const Path& path, const Instruction& step) {
    return is_return(step) && path.registers[rsp].is_sum() && keeps_alignment(path, word) && wanted(path);
  });
}

std::optional<Path> path_to(Address goal, Memory& memory, const Path& start) {
  return search(memory, start, [&](const Path& path, const Instruction&) { return path.pc == goal; });
}

std::optional<Path> path_through_prologue(Memory& memory, const Path& start) {
  return search(memory, start, [](Path path, const Instruction& step) {
    carry_out(step, path);
    return step.is_call() || is_branch(step) || is_jump(step) || !path.registers[rsp].is_sum();
  });
}

}  // namespace unknot::x86_64
