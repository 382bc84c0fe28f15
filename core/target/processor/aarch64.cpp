// Linux on AArch64. glibc's locks need nothing here: a mutex is 48 bytes instead of 40, but its words, and
// those of the other locks, lie where they do on x86-64.
#include <algorithm>
#include <cstring>

#include "core/target/processor/processor.h"
#include "core/target/system_calls.h"

namespace unknot {
namespace {

// clang-format off
constexpr NamedCall calls[] = {
    {4, "io_getevents"}, {22, "epoll_pwait"}, {25, "fcntl"}, {29, "ioctl"}, {32, "flock"}, {34, "mkdirat"},
    {35, "unlinkat"}, {38, "renameat"}, {43, "statfs"}, {45, "truncate"}, {46, "ftruncate"},
    {47, "fallocate"}, {48, "faccessat"}, {56, "openat"}, {57, "close"}, {61, "getdents64"}, {63, "read"},
    {64, "write"}, {65, "readv"}, {66, "writev"}, {67, "pread64"}, {68, "pwrite64"}, {69, "preadv"},
    {70, "pwritev"}, {71, "sendfile"}, {72, "pselect6"}, {73, "ppoll"}, {78, "readlinkat"},
    {79, "newfstatat"}, {80, "fstat"}, {81, "sync"}, {82, "fsync"}, {83, "fdatasync"}, {95, "waitid"},
    {98, "futex"}, {101, "nanosleep"}, {115, "clock_nanosleep"}, {128, "restart_syscall"},
    {133, "rt_sigsuspend"}, {137, "rt_sigtimedwait"}, {188, "msgrcv"}, {189, "msgsnd"},
    {192, "semtimedop"}, {193, "semop"}, {202, "accept"}, {203, "connect"}, {206, "sendto"},
    {207, "recvfrom"}, {211, "sendmsg"}, {212, "recvmsg"}, {220, "clone"}, {221, "execve"}, {227, "msync"},
    {242, "accept4"}, {243, "recvmmsg"}, {260, "wait4"}, {269, "sendmmsg"}, {276, "renameat2"},
    {286, "preadv2"}, {287, "pwritev2"}, {291, "statx"}, {426, "io_uring_enter"}, {435, "clone3"},
    {437, "openat2"}, {439, "faccessat2"}, {441, "epoll_pwait2"}};
// clang-format on

constexpr size_t x8 = 8, fp = 29, lr = 30, sp_number = 31, pc_number = 32;
using Words = std::array<uint64_t, 33>;  // x0 to x30, sp and pc: every source has them in DWARF's order.

constexpr std::array<std::string_view, 33> names{
    "x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",  "x7",  "x8",  "x9",  "x10",
    "x11", "x12", "x13", "x14", "x15", "x16", "x17", "x18", "x19", "x20", "x21",
    "x22", "x23", "x24", "x25", "x26", "x27", "x28", "x29", "x30", "sp",  "pc"};
constexpr std::array<size_t, 11> preserved{19, 20, 21, 22, 23, 24, 25, 26, 27, 28, fp};

// Code lies below 2**48, unless a program asks for more.
constexpr uint64_t above_addresses = ~uint64_t{0} << 48;
constexpr uint32_t system_call_instruction = 0xD4000001;  // svc #0
constexpr uint64_t interrupted = -4;                      // EINTR

// The kernel's sigcontext, which follows a siginfo and the start of a ucontext.
struct SavedContext {
  static constexpr uint64_t offset = 128 + 176;
  static constexpr uint64_t records = offset + 288;

  Address fault_address;
  Words registers;
};

// Why the thread last entered the kernel with a fault: its exception syndrome register.
std::optional<uint64_t> syndrome_at(Memory& memory, Address sp) {
  constexpr uint32_t syndrome_magic = 0x45535201, records_bytes = 4096;
  for (uint64_t offset = 0; offset < records_bytes;) {
    const Address record = sp + SavedContext::records + offset;
    const auto [magic, size] = memory.read<std::array<uint32_t, 2>>(record).value_or(std::array{0U, 0U});
    if (magic == syndrome_magic) return memory.read<uint64_t>(record + 8);
    if (size == 0) break;
    offset += size;
  }
  return std::nullopt;
}

// Follows the addresses that `count` instructions build with adrp and add, until one is loaded from.
struct BuiltAddresses {
  BuiltAddresses(Memory& memory, Address start, size_t count, bool up_to_load) {
    for (Address at = start; at < start + 4 * count && !(up_to_load && loaded); at = at + 4) {
      const uint32_t code = memory.read<uint32_t>(at).value_or(0);
      const uint64_t immediate = code >> 10 & 0xFFF;
      const std::optional<Address> source = in_register[code >> 5 & 31];
      std::optional<Address>& result = in_register[code & 31];
      if ((code & 0x9F000000) == 0x90000000) {  // adrp
        const uint64_t pages = (code >> 5 & 0x7FFFF) << 2 | (code >> 29 & 3);
        const int64_t distance = static_cast<int64_t>(pages << 43) >> 31;
        result = Address(at.value() & ~uint64_t{0xFFF}) + static_cast<uint64_t>(distance);
      } else if ((code & 0xFFC00000) == 0x91000000) {  // add
        result = source ? std::optional(*source + immediate) : std::nullopt;
      } else if ((code & 0xFFC00000) == 0xF9400000) {  // ldr
        if (source) loaded = *source + 8 * immediate;
        result.reset();
      } else if ((code & 0xFFE0FFE0) == 0xAA0003E0) {  // mov
        result = in_register[code >> 16 & 31];
      } else if ((code & 0xFC000000) == 0x94000000) {  // bl
        in_register = {};
      }
    }
  }

  std::array<std::optional<Address>, 32> in_register;
  std::optional<Address> loaded;
};

// A call that fails with EINTR has lost its first argument. The C library keeps a futex's address in another
// register too, so take it if just one word that they point at has the expected value.
std::optional<Address> lost_futex(const FrameRegisters& frame, Memory& memory, uint32_t expected) {
  std::optional<Address> found;
  for (size_t number = 4; number < fp && expected != 0; ++number) {
    const Address word(frame.get(number).value_or(0));
    if (word.value() % 4 != 0 || word == found || memory.read<uint32_t>(word) != expected) continue;
    if (found) return std::nullopt;
    found = word;
  }
  return found;
}

class ArmProcessor final : public Processor {
 public:
  ArmProcessor()
      : Processor({.architecture = Architecture::aarch64,
                   .name = "AArch64",
                   .elf_machine = 183,
                   .loader_path = "/lib/ld-linux-aarch64.so.1",
                   .general_words = 34,
                   .red_zone = 0,
                   .register_names = names,
                   .frame_pointer = fp,
                   .stack_pointer = sp_number,
                   .program_counter = pc_number,
                   .callee_saved = preserved,
                   .system_call_arguments = {0, 1, 2, 3, 4, 5}}) {}

  ThreadRegisters thread_registers(const RegisterSet& set, Memory& memory) const override {
    const FrameRegisters frame =
        filled(FrameRegisters(*this, above_addresses | set.signature_bits), set.general);
    Registers meanings{.pc = frame.pc(),
                       .sp = frame.sp(),
                       .thread_pointer = descriptor_below(memory, Address(set.thread_register)),
                       .system_call = evident_system_call(frame, memory)};
    std::copy_n(set.general.begin(), meanings.call_arguments.size(), meanings.call_arguments.begin());
    return {meanings, frame};
  }

  std::optional<ThreadRegisters> minidump_registers(std::string_view context, Memory& memory) const override {
    constexpr size_t first = 8;
    RegisterSet set;
    if (context.size() < first + sizeof(Words)) return std::nullopt;
    std::memcpy(set.general.data(), &context[first], sizeof(Words));
    return thread_registers(set, memory);
  }

  // Before the kernel stops a thread or dumps it, it clears NT_ARM_SYSTEM_CALL, and winds the thread back to
  // repeat its call: the pc is at the instruction, x8 has the number, and x0 has its argument again.
  std::optional<SystemCall> evident_system_call(const FrameRegisters& frame, Memory& memory) const override {
    SystemCall call =
        system_call_in(frame, common_call_number(static_cast<int64_t>(frame.get(x8).value_or(0))));
    if (memory.read<uint32_t>(frame.pc()) == system_call_instruction) return call;
    const auto before = memory.read<uint32_t>(frame.pc() - 4);
    if (before && before != system_call_instruction) return std::nullopt;
    if (const auto wait = futex_wait(call)) {
      // qemu shows a sleeping thread as it entered the call, and a core may lack the code. No result is an
      // address, so the call has not ended.
      if (memory.read<uint32_t>(wait->word) == wait->expected) return call;
      const auto word =
          frame.get(0) == interrupted ? lost_futex(frame, memory, wait->expected) : std::nullopt;
      call.arguments[0] = word.value_or(Address()).value();
      return word ? std::optional(call) : std::nullopt;
    }
    if (frame.get(0) != interrupted) return std::nullopt;
    const std::string_view name = name_of(call);
    // What these wait for is told without the first argument.
    constexpr std::array<std::string_view, 8> telling{"clock_nanosleep", "nanosleep",      "epoll_pwait",
                                                      "epoll_pwait2",    "pselect6",       "ppoll",
                                                      "rt_sigsuspend",   "rt_sigtimedwait"};
    return std::ranges::count(telling, name) > 0 ? std::optional(call) : std::nullopt;
  }

  int64_t common_call_number(int64_t own_number) const override {
    const auto* found = std::ranges::find(calls, own_number, &NamedCall::number);
    return found != std::end(calls) ? number_of(found->name) : unnamed_call;
  }

  std::optional<FrameRegisters> caller_by_frame_pointer(const FrameRegisters& frame,
                                                        Memory& memory) const override {
    const auto record = frame.get(fp);
    if (!record || *record < frame.sp().value() || *record % 8 != 0) return std::nullopt;
    const auto saved = memory.read<std::array<uint64_t, 2>>(Address(*record));
    if (!saved) return std::nullopt;
    FrameRegisters caller = frame.blank();
    caller.set(fp, (*saved)[0]);
    caller.set(pc_number, (*saved)[1]);
    caller.set(sp_number, *record + sizeof *saved);
    caller.sp_is_lower_bound = true;  // Variables may lie above the record.
    return caller;
  }

  std::optional<FrameRegisters> caller_of_frameless(const FrameRegisters& frame,
                                                    Memory& /*memory*/) const override {
    if (!frame.get(lr)) return std::nullopt;
    FrameRegisters caller = frame.blank();
    for (const size_t number : preserved) caller.set(number, frame.get(number));
    caller.set(pc_number, frame.get(lr));
    caller.set(sp_number, frame.sp().value());
    return caller;
  }

  // The trampoline is in the vDSO, and has had no table since Linux 5.8.
  std::optional<FrameRegisters> caller_of_trampoline(const FrameRegisters& frame,
                                                     Memory& memory) const override {
    constexpr std::array<uint32_t, 2> code{0xD2801168, system_call_instruction};  // mov x8, #139
    if (memory.read<std::array<uint32_t, 2>>(frame.pc()) != code) return std::nullopt;
    const auto context = memory.read<SavedContext>(frame.sp() + SavedContext::offset);
    return context ? std::optional(filled(frame.blank(), context->registers)) : std::nullopt;
  }

  bool follows_call(Address address, Memory& memory) const override {
    const uint32_t code = memory.read<uint32_t>(address - 4).value_or(0);
    // bl, blr, and the forms of blr that authenticate.
    return address.value() % 4 == 0 &&
           ((code & 0xFC000000) == 0x94000000 || (code & 0xFEFFF000) == 0xD63F0000);
  }

  bool is_at_system_call(Address pc, Memory& memory) const override {
    return memory.read<uint32_t>(pc) == system_call_instruction ||
           memory.read<uint32_t>(pc - 4) == system_call_instruction;
  }

  std::optional<Signal> handled_fault(Memory& memory, Address sp, Text raised) const override {
    constexpr uint64_t instruction_abort = 0x20, data_abort = 0x24, bad_pc = 0x22, bad_sp = 0x26;
    constexpr int first_reason = 1, second_reason = 2;  // Linux's si_code.
    const auto context = memory.read<SavedContext>(sp + SavedContext::offset);
    const auto syndrome = syndrome_at(memory, sp);
    if (!context || !syndrome) return std::nullopt;
    const Address pc(context->registers[pc_number]);
    const uint64_t cause = *syndrome >> 26 & 0x3F;
    // The syndrome stays from any earlier fault, so it must fit the instruction.
    const bool loads_or_stores = (memory.read<uint32_t>(pc).value_or(1 << 27) & 0x0A000000) == 0x08000000;
    const bool is_bus_error = raised == "SIGBUS";
    const bool misaligned = cause == bad_pc || cause == bad_sp;
    if (!(cause == data_abort && loads_or_stores) &&
        !(cause == instruction_abort && context->fault_address == pc) && !(misaligned && is_bus_error)) {
      return std::nullopt;
    }
    const bool is_mapped = is_bus_error || memory.read<char>(context->fault_address);
    return Signal{.name = Text(is_bus_error ? "SIGBUS" : "SIGSEGV"),
                  .code = is_mapped && !misaligned ? second_reason : first_reason,
                  .fault_address = context->fault_address,
                  .pc = pc,
                  .sp = Address(context->registers[sp_number])};
  }

  std::optional<InterruptedWait> interrupted_wait(Memory& memory, Address sp) const override {
    const auto context = memory.read<SavedContext>(sp + SavedContext::offset);
    if (!context) return std::nullopt;
    const FrameRegisters frame = filled(FrameRegisters(*this), context->registers);
    const auto call = evident_system_call(frame, memory);
    if (!call || name_of(*call).empty()) return std::nullopt;
    return InterruptedWait{*call, frame.sp()};
  }

  std::optional<Address> variable_returned_by(Memory& memory, Address function) const override {
    constexpr size_t reach = 6;
    return BuiltAddresses(memory, function, reach, true).loaded;
  }

  std::optional<Address> constant_argument(Memory& memory, Address return_address,
                                           size_t argument) const override {
    constexpr size_t reach = 8;
    return BuiltAddresses(memory, return_address - 4 * (reach + 1), reach, false).in_register[argument];
  }

  // It does not point at itself here, but it does point at its own first block of thread-specific data.
  std::optional<Address> tid_slot(Memory& memory, Address descriptor) const override {
    constexpr uint64_t tid = 0xd0, first_block = 0x110, blocks = 0x310;
    if (memory.follow(descriptor + blocks) != descriptor + first_block) return std::nullopt;
    return descriptor + tid;
  }

 private:
  static FrameRegisters filled(FrameRegisters frame, std::span<const uint64_t> words) {
    for (size_t number = 0; number < names.size(); ++number) frame.set(number, words[number]);
    return frame;
  }

  // A pthread_t ends where the thread register points. musl's starts with its own address, and the size of
  // glibc's changes from release to release.
  Address descriptor_below(Memory& memory, Address thread_register) const {
    constexpr uint64_t musl_size = 200, smallest = 0x400, largest = 0x1000;
    if (!thread_register) return {};
    for (uint64_t size = smallest; size <= largest; size += 16) {
      if (tid_slot(memory, thread_register - size)) return thread_register - size;
    }
    const Address musl = thread_register - musl_size;
    return memory.follow(musl) == musl ? musl : Address();
  }
};

}  // namespace

const Processor& aarch64_processor() {
  static const ArmProcessor processor;
  return processor;
}

}  // namespace unknot
