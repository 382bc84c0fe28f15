#include "core/target/debugger_facts.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/scan.h"
#include "core/target/processor/processor.h"
#include "core/target/system_calls.h"

namespace unknot {

namespace {

// Linux's si_code.
constexpr int sent_by_kill = 0;
constexpr int sent_by_sigqueue = -1;
constexpr int sent_by_tgkill = -6;
constexpr int raised_by_kernel = 128;

constexpr uint8_t trap_instruction = 0xCC;

// gdb names it from 13 on, and lldb from 17 on.
constexpr std::string_view aarch64_thread_register = "tpidr";

bool is_fault(std::string_view name) {
  return name == "SIGSEGV" || name == "SIGBUS" || name == "SIGFPE" || name == "SIGILL";
}

bool is_unknown_code(const NativeFrame& frame) { return frame.module.empty() && frame.symbol.empty(); }

// Without unwind information a debugger guesses at the caller. That is sound if the code was running, as
// after a call through a bad pointer. Otherwise it must lead to the root, and keep the ABI's alignment.
bool caller_is_sound(const NativeStack& stack, size_t index) {
  constexpr uint64_t stack_alignment = 16;
  const auto& frames = stack.frames;
  if (index + 1 == frames.size()) return false;
  const bool was_running = index == 0 || frames[index - 1].signal_trampoline;
  if (was_running && !is_unknown_code(frames[index + 1])) return true;
  return stack.end != StackEnd::broken && (frames[index].cfa - frames[index].sp) % stack_alignment == 0;
}

void drop_guesses(NativeStack& stack) {
  for (size_t index = 0; index < stack.frames.size(); ++index) {
    NativeFrame& frame = stack.frames[index];
    if (!is_unknown_code(frame) || caller_is_sound(stack, index)) continue;
    frame.cfa = Address();
    stack.end = StackEnd::broken;
    stack.end_reason = Text(fmt::format("no unwind information at {:#x}", frame.pc.value()));
    stack.frames.resize(index + 1);
  }
}

}  // namespace

Registers thread_registers(Address pc, Address sp, const RegisterByName& value_of) {
  const auto value = [&](std::string_view name) { return value_of(name).value_or(0); };
  Registers registers{.pc = pc, .sp = sp, .thread_pointer = Address(value("fs_base"))};
  registers.call_arguments = {value("rdi"), value("rsi"), value("rdx"),
                              value("rcx"), value("r8"),  value("r9")};
  if (const auto number = value_of("orig_rax"); number && static_cast<int64_t>(*number) >= 0) {
    registers.system_call = SystemCall{static_cast<int64_t>(*number), registers.call_arguments};
    registers.system_call->arguments[3] = value("r10");
    if (const auto result = value_of("rax"); result && has_ended(*registers.system_call, *result))
      registers.system_call.reset();
  }
  return registers;
}

std::vector<uint64_t> known_saved_registers(const RegisterByName& value_of) {
  return known_saved_registers(Architecture::x86_64, value_of);
}

std::vector<std::string_view> thread_register_names_of(Architecture architecture) {
  if (architecture == Architecture::x86_64)
    return {thread_register_names.begin(), thread_register_names.end()};
  const auto general = processor_of(architecture).register_names;
  std::vector<std::string_view> wanted(general.begin(), general.end());
  wanted.push_back(aarch64_thread_register);
  return wanted;
}

std::vector<std::string_view> saved_register_names_of(Architecture architecture) {
  const Processor& processor = processor_of(architecture);
  std::vector<std::string_view> wanted;
  for (const size_t number : processor.callee_saved) wanted.push_back(processor.register_names[number]);
  return wanted;
}

Registers thread_registers(Architecture architecture, Address pc, Address sp, const RegisterByName& value_of,
                           Memory& memory) {
  if (architecture == Architecture::x86_64) return thread_registers(pc, sp, value_of);
  const Processor& processor = processor_of(architecture);
  RegisterSet set{.thread_register = value_of(aarch64_thread_register).value_or(0)};
  for (size_t number = 0; number < processor.register_names.size(); ++number)
    set.general[number] = value_of(processor.register_names[number]).value_or(0);
  set.general[processor.program_counter] = pc.value();
  set.general[processor.stack_pointer] = sp.value();
  return processor.thread_registers(set, memory).by_meaning;
}

std::vector<uint64_t> known_saved_registers(Architecture architecture, const RegisterByName& value_of) {
  std::vector<uint64_t> values;
  for (const auto name : saved_register_names_of(architecture)) {
    if (const auto value = value_of(name)) values.push_back(*value);
  }
  return values;
}

Signal received_signal(std::string_view name, ThreadId thread, const std::optional<SignalDetails>& details) {
  Signal signal{.name = Text(name), .tid = thread};
  if (!details) return signal;
  const int code = details->code;
  signal.code = code;
  if (code == sent_by_kill || code == sent_by_sigqueue || code == sent_by_tgkill) {
    signal.sender = details->sender;
  } else if (code > 0 && code != raised_by_kernel && is_fault(name)) {
    signal.fault_address = details->fault_address;
  }
  return signal;
}

bool describes_signal(std::string_view description) { return description.starts_with("signal "); }

std::optional<SignalDetails> fault_in_description(std::string_view description) {
  constexpr int not_mapped = 1, not_permitted = 2;  // SEGV_MAPERR, SEGV_ACCERR
  std::string_view digits = after(after(description, "fault address"), "0x");
  const auto address = take_number<uint64_t>(digits, 16);
  if (!address || !contains_any(description, {"not mapped", "invalid permissions"})) return std::nullopt;
  return SignalDetails{contains(description, "not mapped") ? not_mapped : not_permitted, Address(*address)};
}

bool is_debuggers_own(const Signal& signal, Address pc, Memory& memory) {
  if (signal.name == "SIGSTOP" || signal.name == "SIGINT") return true;
  if (signal.name != "SIGTRAP" || !signal.code || *signal.code <= 0) return false;
  // A debugger moves the pc back to its breakpoint. The program's own trap leaves it just after.
  return *signal.code != raised_by_kernel || memory.read<uint8_t>(pc - 1) != trap_instruction;
}

NativeStack place_frames(const std::vector<DebuggerFrame>& frames, StackEnd end, Text end_reason) {
  NativeStack stack{std::vector<NativeFrame>(frames.size()), end, end_reason};
  const NativeFrame* outer = nullptr;
  for (size_t index = frames.size(); index-- > 0;) {
    NativeFrame& frame = stack.frames[index] = frames[index].frame;
    if (outer != nullptr) {
      if (frame.inlined || frames[index].tail_call) frame.sp = outer->sp;
      frame.cfa = frame.inlined ? outer->cfa : outer->sp;
    }
    outer = &frame;
  }
  drop_guesses(stack);
  return stack;
}

}  // namespace unknot
