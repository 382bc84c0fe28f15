// From what lldb and gdb both tell of a thread, to what a Target gives.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "core/target/target.h"

namespace unknot {

// The registers that the two functions below ask for, by x86-64's names.
inline constexpr std::array<std::string_view, 10> thread_register_names{
    "fs_base", "orig_rax", "rax", "rdi", "rsi", "rdx", "rcx", "r8", "r9", "r10"};
inline constexpr std::array<std::string_view, 6> saved_register_names{"rbx", "rbp", "r12",
                                                                      "r13", "r14", "r15"};

using RegisterByName = std::function<std::optional<uint64_t>(std::string_view)>;

Registers thread_registers(Address pc, Address sp, const RegisterByName& value_of);
std::vector<uint64_t> known_saved_registers(const RegisterByName& value_of);

// The same for any processor. AArch64 has no register for the current system call, so its code is read.
std::vector<std::string_view> thread_register_names_of(Architecture architecture);
std::vector<std::string_view> saved_register_names_of(Architecture architecture);
Registers thread_registers(Architecture architecture, Address pc, Address sp, const RegisterByName& value_of,
                           Memory& memory);
std::vector<uint64_t> known_saved_registers(Architecture architecture, const RegisterByName& value_of);

// The part of Linux's siginfo_t that we show. Which of the last two holds depends on the code.
struct SignalDetails {
  int code = 0;
  Address fault_address;
  ProcessId sender = 0;
};

Signal received_signal(std::string_view name, ThreadId thread, const std::optional<SignalDetails>& details);

// lldb's words for why a thread stopped, which are all that its minidumps keep. It also records a
// breakpoint's number as if that were a signal's.
bool describes_signal(std::string_view description);
std::optional<SignalDetails> fault_in_description(std::string_view description);

// Whether a debugger causes this signal itself: by attaching, on Ctrl-C, at a breakpoint or after a step.
// `pc` is that of the thread that received it.
bool is_debuggers_own(const Signal& signal, Address pc, Memory& memory);

struct DebuggerFrame {
  NativeFrame frame;       // Without its cfa.
  bool tail_call = false;  // The debugger has inferred it from debug info: it is no longer on the stack.
};

// Gives each frame its place on the stack, and drops the frames that the debugger can only have guessed.
NativeStack place_frames(const std::vector<DebuggerFrame>& frames, StackEnd end, Text end_reason);

}  // namespace unknot
