// Takes an x86-64 instruction apart, as far as following the stack needs: its length and its operands.
// Debian has no archive of a disassembler small enough to build into a program that must start quickly.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "core/target/memory.h"

namespace unknot::x86_64 {

// Registers go by their numbers in the encoding.
inline constexpr int rax = 0, rbx = 3, rsp = 4, rbp = 5, rsi = 6, rdi = 7;
inline constexpr int no_register = -1;

struct Instruction {
  Address next;
  // 0x0Fxx after the escape byte, and 0xFFFF for the other maps and the vector prefixes.
  uint32_t opcode = 0;
  bool wide = false;
  int reg = no_register;     // From the ModRM byte, or from the opcode's low bits.
  int extension = 0;         // The same field, where it chooses the operation.
  int direct = no_register;  // The other operand, if it is a register.
  int base = no_register;    // Or, if it is [base + displacement] with no index.
  bool from_next = false;    // Or, if it is [next + displacement].
  int64_t displacement = 0;
  int64_t immediate = 0;

  // A general register that it overwrites, among those that it names.
  int destination() const;
  bool is_call() const { return opcode == 0xE8 || (opcode == 0xFF && extension == 2); }
  // The address that it names, if its operand is relative to %rip.
  std::optional<Address> rip_relative() const {
    return from_next ? std::optional(next + static_cast<uint64_t>(displacement)) : std::nullopt;
  }
};

std::optional<Instruction> decode(Memory& memory, Address address);
// The same for `code` that was already read from `address`.
std::optional<Instruction> decode(std::span<const uint8_t> code, Address address);

}  // namespace unknot::x86_64
