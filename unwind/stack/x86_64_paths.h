// Follows x86-64 code along its branches without running it, and tracks what becomes of the stack.
#pragma once

#include <array>
#include <functional>
#include <vector>

#include "core/target/processor/x86_64_instruction.h"

namespace unknot::x86_64 {

// In terms of the registers where the path began: `base + offset`, or the word that was at that address.
struct Value {
  int base = no_register;  // Then nothing is known.
  int64_t offset = 0;
  bool loaded = false;

  bool is_sum() const { return base != no_register && !loaded; }
  Value operator+(int64_t bytes) const { return is_sum() ? Value{base, offset + bytes} : Value{}; }
  bool operator==(const Value&) const = default;
};

struct Path {
  struct Store {
    Value address;
    Value value;
  };

  // `in_call` says that `start` is a return address.
  Path(Address start, bool in_call);

  Value load(Value address) const;

  Address pc;
  std::array<Value, 16> registers;
  std::vector<Store> stores;
  std::optional<int64_t> depth_at_call;  // Of the first call whose depth is known.
};

// Where a call or jump leads, if the instruction or a table of the linker's says so.
std::optional<Address> target_of(const Instruction& instruction, Memory& memory);

// Each visits every instruction once at most, and gives the first path that `wanted` accepts.
using PathTest = std::function<bool(const Path&)>;
std::optional<Path> path_to_return(Memory& memory, const Path& start, const PathTest& wanted);
std::optional<Path> path_to(Address goal, Memory& memory, const Path& start);
// Up to the first branch or call, or to just before the stack moves by an unknown amount.
std::optional<Path> path_through_prologue(Memory& memory, const Path& start);

}  // namespace unknot::x86_64
