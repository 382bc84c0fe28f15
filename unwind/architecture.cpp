#include "unwind/architecture.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

namespace unknot::architecture {

std::optional<RegisterSet> read_register_set(ThreadId thread) {
  const auto read = [&](uintptr_t note, std::span<uint64_t> words) {
    iovec place{words.data(), words.size_bytes()};
    return ptrace(PTRACE_GETREGSET, static_cast<pid_t>(thread), note, &place) == 0;
  };
  RegisterSet set;
  if (!read(NT_PRSTATUS, std::span(set.general).first(own_processor().general_words))) return std::nullopt;
  if (own_processor().architecture == Architecture::aarch64) {
    read(NT_ARM_TLS, {&set.thread_register, 1});
    std::array<uint64_t, 2> masks{};  // For data and for code. A processor that signs no pointers has none.
    if (read(NT_ARM_PAC_MASK, masks)) set.signature_bits = masks[1];
  }
  return set;
}

ThreadRegisters from_kernel_entry(const KernelEntry& entry) {
  const Processor& processor = own_processor();
  FrameRegisters frame(processor);
  frame.set(processor.program_counter, entry.pc.value());
  frame.set(processor.stack_pointer, entry.sp.value());
  for (size_t index = 0; entry.system_call && index < processor.system_call_arguments.size(); ++index) {
    frame.set(processor.system_call_arguments[index], entry.system_call->arguments[index]);
  }
  return {{.pc = entry.pc, .sp = entry.sp, .system_call = entry.system_call}, frame};
}

}  // namespace unknot::architecture
