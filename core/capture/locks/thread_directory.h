// From the ways in which locks record their owners to the threads of the process.
#pragma once

#include <map>
#include <span>
#include <string>
#include <unordered_map>

#include "core/capture/merged_threads.h"
#include "core/snapshot/wait.h"

namespace unknot {

// From a pthread_t of either C library.
std::optional<ThreadId> tid_in_descriptor(Memory& memory, Address descriptor);

class ThreadDirectory {
 public:
  ThreadDirectory(const ProcessCopy& copy, std::span<const MergedThread> threads, bool forked);

  // The process was made by fork, and has not called exec since.
  bool forked() const { return forked_; }

  // Null if there is none. `tid` is in the target's own PID namespace.
  const CopiedThread* with_inner_tid(ThreadId tid);
  const CopiedThread* with_ident(uint64_t ident);
  const CopiedThread* with_descriptor_around(Address word) const;
  const CopiedThread* with_state(Address state) const;

  // `basis` says where the owner is recorded. Each also tells if that thread is gone.
  Releaser owner_by_tid(ThreadId tid, const CopiedThread& waiter, std::string basis);
  Releaser owner_by_ident(uint64_t ident, std::string basis);
  // Nothing for a state that is being deleted.
  std::optional<Releaser> owner_by_state(Address state, std::string basis) const;

 private:
  const ProcessCopy& copy_;
  bool forked_;
  bool knows_all_idents_ = true;
  std::map<Address, const CopiedThread*> by_descriptor_;
  std::unordered_map<Address, const CopiedThread*> by_state_;       // Null for a state whose thread is gone.
  std::unordered_map<ThreadId, const CopiedThread*> by_inner_tid_;  // Filled when first needed.
  ThreadId inner_pid_ = 0;
};

}  // namespace unknot
