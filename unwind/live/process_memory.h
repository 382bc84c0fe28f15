// A live process's memory, in which the stacks can be kept as they were at one moment.
#pragma once

#include <map>
#include <memory>

#include "core/target/memory.h"
#include "system/proc_files.h"
#include "unwind/address_space.h"

namespace unknot {

struct StackCopy final : Memory {
  StackCopy() = default;
  StackCopy(Address begin, size_t size)
      : begin(begin), size(size), bytes(std::make_unique_for_overwrite<std::byte[]>(size)) {}

  size_t read_some(Address address, std::span<std::byte> buffer) override {
    return read_into(address, buffer);
  }
  size_t read_into(Address address, std::span<std::byte> buffer) const;

  Address begin;
  size_t size = 0;
  std::unique_ptr<std::byte[]> bytes;
};

// Nothing for a coroutine's or a signal handler's stack.
std::optional<Address> known_stack_end(const Registers& registers, const AddressSpace& space);

class ProcessMemory final : public Memory {
 public:
  ProcessMemory(const ProcFiles& files, ProcessId process, ThreadId living_thread)
      : files_(files), process_(process), thread_(living_thread) {}

  size_t read_some(Address address, std::span<std::byte> buffer) override;

  // Only from the stacks that were kept.
  size_t read_kept(Address address, std::span<std::byte> buffer) const;

  // One that lived at the last read. Its folder in /proc shows the process's files.
  ThreadId living_thread() const { return thread_; }
  bool is_forbidden();

  // The used part of the stack that `registers` point into.
  StackCopy copy_stack(const Registers& registers, const AddressSpace& space);
  void keep_stack(const Registers& registers, const AddressSpace& space);
  void forget_stacks() { stacks_.clear(); }

  std::optional<std::vector<Mapping>> read_mappings();

 private:
  size_t read_now(Address address, std::span<std::byte> buffer);
  bool find_living_thread();

  const ProcFiles& files_;
  ProcessId process_;
  ThreadId thread_;
  bool has_exited_ = false;
  std::map<Address, StackCopy> stacks_;  // By their ends.
};

}  // namespace unknot
