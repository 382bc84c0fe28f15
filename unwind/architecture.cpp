#include "unwind/architecture.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "core/target/page_cache.h"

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

FrameRegisters no_registers() {
  constexpr uint64_t above_addresses = ~uint64_t{0} << 48;
  const Processor& processor = own_processor();
  return FrameRegisters(processor, processor.architecture == Architecture::aarch64 ? above_addresses : 0);
}

// glibc tells the kernel of each thread's list of robust mutexes, which follows the id in its descriptor.
Address thread_pointer_of(ThreadId thread, Memory& memory) {
  constexpr uint64_t after_id = 16, farthest = 0x400;
  uint64_t list = 0;
  size_t size = 0;
  if (syscall(SYS_get_robust_list, static_cast<pid_t>(thread), &list, &size) != 0 || list == 0) return {};
  PageCache pages(memory);
  const Address id = Address(list) - after_id;
  for (uint64_t distance = 0; distance <= farthest; distance += sizeof(Address)) {
    if (own_processor().tid_slot(pages, id - distance) == id) return id - distance;
  }
  return {};
}

ThreadRegisters from_kernel_entry(const KernelEntry& entry) {
  const Processor& processor = own_processor();
  FrameRegisters frame = no_registers();
  frame.set(processor.program_counter, entry.pc.value());
  frame.set(processor.stack_pointer, entry.sp.value());
  for (size_t index = 0; entry.system_call && index < processor.system_call_arguments.size(); ++index) {
    frame.set(processor.system_call_arguments[index], entry.system_call->arguments[index]);
  }
  return {{.pc = entry.pc, .sp = entry.sp, .system_call = entry.system_call}, frame};
}

}  // namespace unknot::architecture
