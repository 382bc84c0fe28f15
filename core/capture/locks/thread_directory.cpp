#include "core/capture/locks/thread_directory.h"

#include "core/capture/locks/glibc_locks.h"
#include "core/capture/locks/musl_locks.h"

namespace unknot {
namespace {

template <class Map>
const CopiedThread* thread_at(const Map& map, const typename Map::key_type& key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : found->second;
}

Address descriptor_of(const CopiedThread& thread) {
  return thread.native.registers ? thread.native.registers->thread_pointer : Address();
}

Releaser absent(bool left_by_fork, bool certain, std::string basis) {
  basis += left_by_fork ? ", which is not in this process: fork copies locks, but only one thread"
                        : ", which no longer exists";
  return {
      .presence = left_by_fork ? Presence::left_by_fork : Presence::exited,
      .certainty = certain ? Certainty::proven : Certainty::likely,
      .basis = std::move(basis),
  };
}

}  // namespace

std::optional<ThreadId> tid_in_descriptor(Memory& memory, Address descriptor) {
  const auto tid = musl::tid_in_descriptor(memory, descriptor);
  return tid ? tid : glibc::tid_in_descriptor(memory, descriptor);
}

ThreadDirectory::ThreadDirectory(const ProcessCopy& copy, std::span<const MergedThread> threads, bool forked)
    : copy_(copy), forked_(forked) {
  for (const python::ThreadState& state : copy.python.threads) by_state_.emplace(state.address, nullptr);
  for (const MergedThread& merged : threads) {
    if (merged.thread == nullptr) continue;
    Address descriptor = descriptor_of(*merged.thread);
    for (const python::ThreadState* state : merged.states) {
      by_state_[state->address] = merged.thread;
      if (!descriptor && !state->in_subinterpreter) descriptor = Address(state->ident);
    }
    if (descriptor) by_descriptor_.emplace(descriptor, merged.thread);
    knows_all_idents_ &= bool(descriptor);
  }
}

const CopiedThread* ThreadDirectory::with_inner_tid(ThreadId tid) {
  if (by_inner_tid_.empty()) {
    for (const CopiedThread& thread : copy_.threads) {
      // Without /proc, as in a core that was made from outside a container, only libc knows the inner id.
      const auto other_id =
          thread.kernel ? thread.kernel->inner_tid : tid_in_descriptor(*copy_.memory, descriptor_of(thread));
      const ThreadId inner = other_id.value_or(thread.native.tid);
      by_inner_tid_.emplace(inner, &thread);
      if (thread.native.tid == copy_.info.pid) inner_pid_ = inner;
    }
  }
  return thread_at(by_inner_tid_, tid);
}

const CopiedThread* ThreadDirectory::with_ident(uint64_t ident) {
  if (const CopiedThread* thread = thread_at(by_descriptor_, Address(ident))) return thread;
  const auto tid = tid_in_descriptor(*copy_.memory, Address(ident));
  return tid ? with_inner_tid(*tid) : nullptr;
}

const CopiedThread* ThreadDirectory::with_descriptor_around(Address word) const {
  auto below = by_descriptor_.upper_bound(word);
  if (below == by_descriptor_.begin()) return nullptr;
  --below;
  return glibc::is_in_descriptor(word, below->first) ? below->second : nullptr;
}

const CopiedThread* ThreadDirectory::with_state(Address state) const { return thread_at(by_state_, state); }

Releaser ThreadDirectory::owner_by_tid(ThreadId tid, const CopiedThread& waiter, std::string basis) {
  if (const CopiedThread* owner = with_inner_tid(tid))
    return {.tid = owner->native.tid, .basis = std::move(basis)};
  // A thread that started here after the fork has a later id than the process.
  const bool left_by_fork = forked_ && tid < inner_pid_;
  // The thread that forked lives on as the main thread, under a new id, and may yet unlock what it held.
  const bool certain = !left_by_fork || waiter.native.tid == copy_.info.pid;
  Releaser owner = absent(left_by_fork, certain, std::move(basis));
  if (inner_pid_ == copy_.info.pid) owner.tid = tid;
  return owner;
}

Releaser ThreadDirectory::owner_by_ident(uint64_t ident, std::string basis) {
  if (const CopiedThread* owner = with_ident(ident))
    return {.tid = owner->native.tid, .basis = std::move(basis)};
  return absent(forked_, knows_all_idents_, std::move(basis));
}

std::optional<Releaser> ThreadDirectory::owner_by_state(Address state, std::string basis) const {
  const auto found = by_state_.find(state);
  if (found == by_state_.end()) return std::nullopt;
  if (found->second == nullptr) return absent(forked_, knows_all_idents_, std::move(basis));
  return Releaser{.tid = found->second->native.tid, .basis = std::move(basis)};
}

}  // namespace unknot
