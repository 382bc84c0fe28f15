// All that unknot knows about a kind of processor. Each kind has one file beside this one.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "core/target/target.h"

namespace unknot {

class Processor;

// The registers in one frame by their DWARF numbers, as far as they are known.
class FrameRegisters {
 public:
  static constexpr size_t capacity = 33;

  // `signature_bits` are those of a return address that pointer authentication may have filled.
  explicit FrameRegisters(const Processor& processor, uint64_t signature_bits = 0)
      : processor_(&processor), signature_bits_(signature_bits) {}

  const Processor& processor() const { return *processor_; }
  // For another frame of the same thread.
  FrameRegisters blank() const { return FrameRegisters(*processor_, signature_bits_); }

  std::optional<uint64_t> get(uint64_t number) const {
    if (number >= capacity || (known_ >> number & 1) == 0) return std::nullopt;
    return values_[number];
  }
  void set(size_t number, std::optional<uint64_t> value) {
    values_[number] = value.value_or(0);
    known_ = value ? known_ | uint64_t{1} << number : known_ & ~(uint64_t{1} << number);
  }
  Address pc() const;
  Address sp() const;

  // The frame pointer led here, and on this processor it does not tell where a frame ends.
  bool sp_is_lower_bound = false;

 private:
  const Processor* processor_;
  uint64_t signature_bits_;
  std::array<uint64_t, capacity> values_{};
  uint64_t known_ = 0;
};

// What Linux gives of a stopped thread, through ptrace or in a core's notes.
struct RegisterSet {
  std::array<uint64_t, 34> general{};  // NT_PRSTATUS
  uint64_t thread_register = 0;        // NT_ARM_TLS
  uint64_t signature_bits = 0;         // NT_ARM_PAC_MASK
};

struct ThreadRegisters {
  Registers by_meaning;
  FrameRegisters by_number;
};

struct InterruptedWait {
  SystemCall call;
  Address sp;
};

struct ProcessorFacts {
  Architecture architecture;
  std::string_view name;
  uint16_t elf_machine;
  std::string_view loader_path;  // glibc's, as the ABI fixes it.
  size_t general_words;          // Of a RegisterSet.
  size_t red_zone;               // What a leaf function may use below its sp.
  // Registers go by their DWARF numbers, and have the names that debuggers use.
  std::span<const std::string_view> register_names;
  size_t frame_pointer;
  size_t stack_pointer;
  size_t program_counter;
  std::span<const size_t> callee_saved;
  std::array<size_t, 6> system_call_arguments;
};

class Processor : public ProcessorFacts {
 public:
  explicit Processor(const ProcessorFacts& facts) : ProcessorFacts(facts) {}
  virtual ~Processor() = default;

  virtual ThreadRegisters thread_registers(const RegisterSet& set, Memory& memory) const = 0;
  // From the processor's part of a minidump, which does not say what system call the thread is in.
  virtual std::optional<ThreadRegisters> minidump_registers(std::string_view context,
                                                            Memory& memory) const = 0;
  // The system call that a stopped thread is in, told from its registers and its code alone.
  virtual std::optional<SystemCall> evident_system_call(const FrameRegisters& frame,
                                                        Memory& memory) const = 0;
  // The number that the call has in system_calls.h.
  virtual int64_t common_call_number(int64_t own_number) const = 0;

  // Guesses at the caller, for code without unwind tables.
  virtual std::optional<FrameRegisters> caller_by_frame_pointer(const FrameRegisters& frame,
                                                                Memory& memory) const = 0;
  // For a function that has put nothing on the stack.
  virtual std::optional<FrameRegisters> caller_of_frameless(const FrameRegisters& frame,
                                                            Memory& memory) const = 0;
  // What a signal interrupted, if `frame` is a return from a handler that no unwind table describes.
  virtual std::optional<FrameRegisters> caller_of_trampoline(const FrameRegisters& frame,
                                                             Memory& memory) const = 0;
  // Whether the instruction before `address` may be a call.
  virtual bool follows_call(Address address, Memory& memory) const = 0;
  // Whether a thread that is stopped at `pc` has just made a system call, or is about to repeat one.
  virtual bool is_at_system_call(Address pc, Memory& memory) const = 0;

  // From what Linux saved for a signal handler; `sp` is that of the trampoline's frame. `raised` is the
  // signal that the thread got in the end, or empty.
  virtual std::optional<Signal> handled_fault(Memory& memory, Address sp, Text raised) const = 0;
  virtual std::optional<InterruptedWait> interrupted_wait(Memory& memory, Address sp) const = 0;

  // The variable that a function of the form `return variable;` loads, for when its symbol is stripped.
  virtual std::optional<Address> variable_returned_by(Memory& memory, Address function) const = 0;
  // The constant address that the call before `return_address` passes as its first or second argument.
  virtual std::optional<Address> constant_argument(Memory& memory, Address return_address,
                                                   size_t argument) const = 0;

  // Where a thread's id is, if glibc's `struct pthread` for this processor is at `descriptor`.
  virtual std::optional<Address> tid_slot(Memory& memory, Address descriptor) const = 0;
};

const Processor& x86_64_processor();
const Processor& aarch64_processor();

std::span<const Processor* const> known_processors();
const Processor& processor_of(Architecture architecture);
// Null for any other.
const Processor* processor_of_elf(uint16_t machine);
// The one that this program was built for.
const Processor& own_processor();

inline Address FrameRegisters::pc() const {
  return Address(values_[processor_->program_counter] & ~signature_bits_);
}
inline Address FrameRegisters::sp() const { return Address(values_[processor_->stack_pointer]); }

// The call `number` (of system_calls.h), with the arguments that are in the frame's registers.
SystemCall system_call_in(const FrameRegisters& frame, int64_t number);

}  // namespace unknot
