// Linux on x86-64. Its system call numbers are the common ones of system_calls.cpp.
#include <cstring>

#include "core/target/processor/processor.h"
#include "core/target/processor/x86_64_instruction.h"
#include "core/target/system_calls.h"

namespace unknot {
namespace {

enum Register : uint8_t { rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8, r9, r10, r11, r12, r13, r14, r15, rip };

constexpr std::array<std::string_view, 17> names{"rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp", "r8",
                                                 "r9",  "r10", "r11", "r12", "r13", "r14", "r15", "rip"};
constexpr std::array<size_t, 6> preserved{rbx, rbp, r12, r13, r14, r15};

constexpr uint16_t system_call_instruction = 0x050F;
constexpr int64_t interrupted = -4;  // EINTR

// The kernel's ucontext. The siginfo after it is filled only for handlers that ask for one, and
// faulthandler's does not.
struct SavedContext {
  static constexpr std::array order{r8,  r9,  r10, r11, r12, r13, r14, r15, rdi,
                                    rsi, rbp, rbx, rdx, rax, rcx, rsp, rip};

  uint64_t flags_link_and_stack[5];
  std::array<uint64_t, order.size()> registers;
  uint64_t processor_flags;
  uint16_t segments[4];
  uint64_t error;
  uint64_t trap;
  uint64_t old_mask;
  Address fault_address;
};

constexpr uint32_t load_opcode = 0x8B, lea_opcode = 0x8D, load_constant_opcode = 0xB8;

// x86 code cannot be decoded backwards. So this tries each start within `Reach` bytes before `end`, nearest
// first, and gives the first wanted instruction from which decoding arrives at a call that ends at `end`.
template <size_t Reach, class Wanted>
std::optional<x86_64::Instruction> find_before_return(Memory& memory, Address end, Wanted is_wanted) {
  const auto code = memory.read<std::array<uint8_t, Reach>>(end - Reach);
  const auto decode_at = [&](Address start) {
    return x86_64::decode(std::span(*code).last(end - start), start);
  };
  for (size_t distance = 1; code && distance <= Reach; ++distance) {
    const auto first = decode_at(end - distance);
    if (!first || !is_wanted(*first)) continue;
    auto last = first;
    while (last && last->next != end) last = decode_at(last->next);
    if (last && last->is_call()) return first;
  }
  return std::nullopt;
}

std::optional<Signal> fault_in(Memory& memory, const SavedContext& context, Address pc, Text raised) {
  enum Trap : uint8_t { division = 0, invalid_opcode = 6, stack_segment = 12, protection = 13, page = 14 };
  constexpr int first_reason = 1, second_reason = 2, no_reason = 128;  // Linux's si_code.
  constexpr uint16_t user_code_segment = 0x33;
  // The trap's number stays from any earlier one. This flag is set only if the instruction has just failed.
  constexpr uint64_t resume_flag = 1 << 16;
  if (context.segments[0] != user_code_segment || (context.processor_flags & resume_flag) == 0)
    return std::nullopt;
  switch (context.trap) {
    case page: {
      const bool is_bus_error = raised == "SIGBUS";
      return Signal{Text(is_bus_error ? "SIGBUS" : "SIGSEGV"),
                    is_bus_error || memory.read<char>(context.fault_address) ? second_reason : first_reason,
                    context.fault_address};
    }
    case protection: return Signal{Text("SIGSEGV"), no_reason};
    case stack_segment: return Signal{Text("SIGBUS"), no_reason};
    case invalid_opcode: return Signal{Text("SIGILL"), second_reason, pc};
    // A thread that never had a trap has this number too.
    case division: return raised == "SIGFPE" ? std::optional(Signal{raised, first_reason, pc}) : std::nullopt;
    default: return std::nullopt;
  }
}

class X86Processor final : public Processor {
 public:
  X86Processor()
      : Processor({.architecture = Architecture::x86_64,
                   .name = "x86-64",
                   .elf_machine = 62,
                   .loader_path = "/lib64/ld-linux-x86-64.so.2",
                   .general_words = 27,
                   .red_zone = 128,
                   .register_names = names,
                   .frame_pointer = rbp,
                   .stack_pointer = rsp,
                   .program_counter = rip,
                   .callee_saved = preserved,
                   .system_call_arguments = {rdi, rsi, rdx, r10, r8, r9}}) {}

  ThreadRegisters thread_registers(const RegisterSet& set, Memory& /*memory*/) const override {
    // Places in user_regs_struct.
    constexpr std::array order{r15, r14, r13, r12, rbp, rbx, r11, r10, r9, r8, rax, rcx, rdx, rsi, rdi};
    constexpr size_t orig_rax = 15, pc = 16, sp = 19, fs_base = 21;
    FrameRegisters frame = frame_of(order, set.general);
    frame.set(rip, set.general[pc]);
    frame.set(rsp, set.general[sp]);
    ThreadRegisters thread = with_meanings(frame, Address(set.general[fs_base]));
    if (const auto number = static_cast<int64_t>(set.general[orig_rax]); number >= 0) {
      const SystemCall call = system_call_in(frame, number);
      if (!has_ended(call, frame.get(rax).value_or(0))) thread.by_meaning.system_call = call;
      thread.by_meaning.call_is_interrupted = static_cast<int64_t>(frame.get(rax).value_or(0)) == interrupted;
    }
    return thread;
  }

  std::optional<ThreadRegisters> minidump_registers(std::string_view context, Memory& memory) const override {
    constexpr std::array order{rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8,
                               r9,  r10, r11, r12, r13, r14, r15, rip};
    constexpr size_t first = 0x78;
    std::array<uint64_t, order.size()> words{};
    if (context.size() < first + sizeof words) return std::nullopt;
    std::memcpy(words.data(), &context[first], sizeof words);
    // Newer releases of lldb add fs_base and gs_base to their record.
    constexpr size_t fs_base = 720;
    uint64_t thread_pointer = 0;
    if (context.size() == fs_base + 2 * sizeof(Address))
      std::memcpy(&thread_pointer, &context[fs_base], sizeof(Address));
    ThreadRegisters thread = with_meanings(frame_of(order, words), Address(thread_pointer));
    thread.by_meaning.system_call = evident_system_call(thread.by_number, memory);
    return thread;
  }

  // The C library loads the call's number just before, or else passes it in.
  std::optional<SystemCall> evident_system_call(const FrameRegisters& frame, Memory& memory) const override {
    constexpr int64_t first_restart_code = -516, last_restart_code = -512, futex = 202;
    constexpr uint16_t clear_eax = 0xC031;
    constexpr uint8_t load_eax = 0xB8;
    // The instruction leaves the address after itself in rcx.
    const Address after(frame.get(rcx).value_or(0));
    const Address instruction = after - sizeof system_call_instruction;
    if (memory.read<uint16_t>(instruction) != system_call_instruction) return std::nullopt;
    const auto result = static_cast<int64_t>(frame.get(rax).value_or(0));
    const bool unfinished =
        result == interrupted || (result >= first_restart_code && result <= last_restart_code);
    SystemCall call = system_call_in(frame, 0);
    if (frame.pc() == instruction) {
      call.number = result;  // A call that is to be repeated has its number back.
    } else if (frame.pc() != after || !unfinished) {
      return std::nullopt;
    } else if (memory.read<uint8_t>(instruction - 5) == load_eax) {
      call.number = memory.read<int32_t>(instruction - 4).value_or(-1);
    } else if (memory.read<uint16_t>(instruction - 2) != clear_eax) {
      call.number = futex;
      const auto wait = futex_wait(call);
      const bool any_bit = static_cast<uint32_t>(call.arguments[5]) == UINT32_MAX;
      if (!wait || (wait->shared && !any_bit) || memory.read<uint32_t>(wait->word) != wait->expected)
        return std::nullopt;
    }
    return name_of(call).empty() ? std::nullopt : std::optional(call);
  }

  int64_t common_call_number(int64_t own_number) const override { return own_number; }

  std::optional<FrameRegisters> caller_by_frame_pointer(const FrameRegisters& frame,
                                                        Memory& memory) const override {
    const auto record = frame.get(rbp);
    if (!record || *record < frame.sp().value() || *record % 8 != 0) return std::nullopt;
    const auto saved = memory.read<std::array<uint64_t, 2>>(Address(*record));
    if (!saved) return std::nullopt;
    FrameRegisters caller = frame.blank();
    caller.set(rbp, (*saved)[0]);
    caller.set(rip, (*saved)[1]);
    caller.set(rsp, *record + sizeof *saved);
    return caller;
  }

  std::optional<FrameRegisters> caller_of_frameless(const FrameRegisters& frame,
                                                    Memory& memory) const override {
    const auto return_address = memory.read<uint64_t>(frame.sp());
    if (!return_address) return std::nullopt;
    FrameRegisters caller = frame.blank();
    for (const size_t number : preserved) caller.set(number, frame.get(number));
    caller.set(rip, return_address);
    caller.set(rsp, frame.sp().value() + 8);
    return caller;
  }

  // glibc's trampoline has a table, and musl's has none.
  std::optional<FrameRegisters> caller_of_trampoline(const FrameRegisters& frame,
                                                     Memory& memory) const override {
    constexpr std::string_view code{"\x48\xc7\xc0\x0f\0\0\0\x0f\x05", 9};  // mov $15, %rax; syscall
    if (memory.read_bytes(frame.pc(), code.size()) != code) return std::nullopt;
    const auto context = memory.read<SavedContext>(frame.sp());
    return context ? std::optional(frame_of(SavedContext::order, context->registers)) : std::nullopt;
  }

  bool follows_call(Address address, Memory& memory) const override {
    constexpr size_t longest_call = 7;  // Without its prefixes.
    const auto is_last = [&](const x86_64::Instruction& each) { return each.next == address; };
    return find_before_return<longest_call>(memory, address, is_last).has_value();
  }

  bool is_at_system_call(Address pc, Memory& memory) const override {
    return memory.read<uint16_t>(pc - 2) == system_call_instruction;
  }

  std::optional<Signal> handled_fault(Memory& memory, Address sp, Text raised) const override {
    const auto context = memory.read<SavedContext>(sp);
    if (!context) return std::nullopt;
    const FrameRegisters frame = frame_of(SavedContext::order, context->registers);
    auto fault = fault_in(memory, *context, frame.pc(), raised);
    if (!fault) return std::nullopt;
    fault->pc = frame.pc();
    fault->sp = frame.sp();
    return fault;
  }

  std::optional<InterruptedWait> interrupted_wait(Memory& memory, Address sp) const override {
    const auto context = memory.read<SavedContext>(sp);
    if (!context) return std::nullopt;
    const FrameRegisters frame = frame_of(SavedContext::order, context->registers);
    const auto call = evident_system_call(frame, memory);
    return call ? std::optional(InterruptedWait{*call, frame.sp()}) : std::nullopt;
  }

  std::optional<Address> variable_returned_by(Memory& memory, Address function) const override {
    constexpr size_t longest_prologue = 8;  // endbr64, and setting up a frame pointer
    for (Address at = function; at <= function + longest_prologue;) {
      const auto each = x86_64::decode(memory, at);
      if (!each) break;
      if (each->opcode == load_opcode && each->wide && each->reg == x86_64::rax && each->from_next)
        return each->rip_relative();
      at = each->next;
    }
    return std::nullopt;
  }

  std::optional<Address> constant_argument(Memory& memory, Address return_address,
                                           size_t argument) const override {
    constexpr size_t reach = 32;
    const int wanted = argument == 0 ? x86_64::rdi : x86_64::rsi;
    const auto relative =
        find_before_return<reach>(memory, return_address, [&](const x86_64::Instruction& each) {
          return each.opcode == lea_opcode && each.wide && each.reg == wanted && each.from_next;
        });
    if (relative) return relative->rip_relative();
    // Code that is not position-independent has the address as an immediate.
    const auto absolute =
        find_before_return<reach>(memory, return_address, [&](const x86_64::Instruction& each) {
          return each.opcode == load_constant_opcode + wanted && each.reg == wanted;
        });
    return absolute ? std::optional(Address(static_cast<uint32_t>(absolute->immediate))) : std::nullopt;
  }

  std::optional<Address> tid_slot(Memory& memory, Address descriptor) const override {
    constexpr uint64_t self = 0x10, tid = 0x2d0;
    return memory.follow(descriptor + self) == descriptor ? std::optional(descriptor + tid) : std::nullopt;
  }

 private:
  FrameRegisters frame_of(std::span<const Register> order, std::span<const uint64_t> values) const {
    FrameRegisters frame(*this);
    for (size_t index = 0; index < order.size(); ++index) frame.set(order[index], values[index]);
    return frame;
  }

  static ThreadRegisters with_meanings(const FrameRegisters& frame, Address thread_pointer) {
    Registers meanings{.pc = frame.pc(), .sp = frame.sp(), .thread_pointer = thread_pointer};
    size_t index = 0;
    for (const Register number : {rdi, rsi, rdx, rcx, r8, r9})
      meanings.call_arguments[index++] = frame.get(number).value_or(0);
    return {meanings, frame};
  }
};

}  // namespace

const Processor& x86_64_processor() {
  static const X86Processor processor;
  return processor;
}

}  // namespace unknot
