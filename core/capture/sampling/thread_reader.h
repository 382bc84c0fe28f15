// What one sample of one thread reads of the interpreter and of locks. It is quick, since the thread is
// stopped meanwhile or may wake, and it keeps from sample to sample what does not change.
#pragma once

#include <unordered_map>

#include "core/capture/copy.h"
#include "core/capture/locks/python_lock_finder.h"

namespace unknot {

struct PythonSample {
  std::vector<python::PythonFrame> frames;
  bool is_damaged = false;
  bool collects_garbage = false;
};

// Threads go by their ids in the process's own PID namespace, in waits too.
class ThreadReader {
 public:
  ThreadReader(Memory& memory, const std::optional<python::Runtime>& runtime, const Rules& rules);

  // Notices the thread states that have come and gone. `thoroughly` also finds one that its thread has taken
  // over since.
  void update_states(bool thoroughly);
  bool has_state(ThreadId thread) const { return states_.contains(thread); }

  // Starts a sample. The calls below belong to it.
  PythonSample read_python(ThreadId thread);
  // While the thread still sleeps in that call.
  std::optional<Wait> read_wait(const SystemCall& call, Address sp);
  // Adds the lock's name and holder, which may take longer than the thread sleeps.
  void describe(Wait& wait);

 private:
  struct MemoryAsTarget final : Target {
    explicit MemoryAsTarget(Memory& memory) : memory(memory) {}
    size_t read_some(Address address, std::span<std::byte> buffer) override {
      return memory.read_some(address, buffer);
    }
    TargetInfo info() override { return {}; }
    std::optional<Symbol> find_symbol(std::string_view /*name*/) override { return std::nullopt; }
    std::optional<Symbol> symbol_at(Address /*address*/) override { return std::nullopt; }
    Result<void> while_stopped(
        const std::function<void(const std::vector<NativeThread>&)>& /*copy*/) override {
      return {};
    }
    NativeStack unwind(ThreadId /*thread*/) override { return {}; }
    std::vector<uint64_t> saved_registers(ThreadId /*thread*/, size_t /*frame*/) override { return {}; }

    Memory& memory;
  };

  void forget_pages();
  std::optional<ThreadId> holder_of(const PythonLock& lock);

  MemoryAsTarget target_;
  const Rules& rules_;
  ProcessCopy copy_;  // Each thread state has the frames of its last sample.
  std::unordered_multimap<ThreadId, size_t> states_;
  std::vector<size_t> recent_states_;  // Of the threads that were read last.
  size_t newest_states_ = 0;           // A hash.
  python::CodeCache codes_;
  const python::ThreadState* state_ = nullptr;  // Of this sample, as is the lock.
  CopiedLock lock_;
  std::unordered_map<size_t, Wait> described_;  // By a hash of the place and the lock.
};

}  // namespace unknot
