// How to get from a frame to its caller, from an x86-64 module's .eh_frame in the target's memory.
#pragma once

#include <array>
#include <optional>

#include "core/target/memory.h"

namespace unknot {

// By DWARF's numbers, the last being the pc.
inline constexpr std::array<std::string_view, 17> dwarf_register_names{
    "rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp", "r8",
    "r9",  "r10", "r11", "r12", "r13", "r14", "r15", "rip"};
inline constexpr size_t sp_register = 7;
inline constexpr size_t pc_register = 16;
using RegisterValues = std::array<std::optional<uint64_t>, dwarf_register_names.size()>;

struct FrameRule {
  struct Place {
    enum class Kind : uint8_t { unchanged, on_stack, undefined, unknown } kind = Kind::unchanged;
    int64_t offset = 0;  // From the cfa.
  };

  std::optional<uint64_t> cfa_register;  // Missing if the cfa is an expression, which we do not follow.
  int64_t cfa_offset = 0;
  std::array<Place, dwarf_register_names.size()> places{};

  bool is_root() const { return places[pc_register].kind == Place::Kind::undefined; }
  // With a pc, and an sp further out, or nothing.
  std::optional<RegisterValues> caller(const RegisterValues& registers, Memory& memory) const;
};

// `table` is the module's .eh_frame_hdr. On AArch64 lldb unwinds alone, and only a thread's root has a rule:
// in a stripped C library nothing else tells it from a stack that breaks off.
std::optional<FrameRule> find_frame_rule(Memory& memory, Address table, Address code);

// The registers that Linux saved, given the sp of the signal trampoline's frame.
std::optional<RegisterValues> interrupted_registers(Memory& memory, Address sp);

}  // namespace unknot
