#include "core/capture/locks/copy_locks.h"

#include "core/capture/locks/glibc_locks.h"
#include "core/capture/locks/python_lock_finder.h"
#include "core/capture/state_owners.h"

namespace unknot {
namespace {

std::optional<FutexWait> futex_of(const CopiedThread& thread) {
  const auto& [native, kernel] = thread;
  const auto call = native.registers ? native.registers->system_call
                    : kernel         ? kernel->system_call
                                     : std::nullopt;
  return call ? futex_wait(*call) : std::nullopt;
}

std::vector<const python::ThreadState*> running_states(const ProcessCopy& copy) {
  std::vector<const python::ThreadState*> states(copy.threads.size());
  const StateOwners owners = owners_by_id(copy);
  for (size_t i = 0; i < owners.size(); ++i) {
    const python::ThreadState& state = copy.python.threads[i];
    if (owners[i] && states[*owners[i]] == nullptr && !state.stack.frames.empty())
      states[*owners[i]] = &state;
  }
  return states;
}

}  // namespace

CopiedLocks copy_locks(Memory& target, const ProcessCopy& copy) {
  CopiedLocks locks;
  locks.by_thread.resize(copy.threads.size());
  std::optional<PythonLockFinder> finder;
  std::vector<const python::ThreadState*> states;
  for (size_t i = 0; i < copy.threads.size(); ++i) {
    const auto futex = futex_of(copy.threads[i]);
    if (!futex) continue;
    CopiedLock& lock = locks.by_thread[i].emplace(*futex);
    const auto& registers = copy.threads[i].native.registers;
    const Address sp = registers ? registers->sp : Address();
    // The target keeps the stacks by itself.
    if (!is_near_stack_top(futex->word, sp)) {
      glibc::keep_lock_words(*copy.frozen, futex->word);
      glibc::stream_lock_owner(*copy.frozen, *futex);  // Keeps its owner's descriptor.
    }
    if (!copy.runtime) continue;
    if (!finder) {
      finder.emplace(target, copy);
      states = running_states(copy);
    }
    lock.python = finder->find(*futex, sp, states[i]);
    if (lock.python && lock.python->needs_inference) locks.holders.try_emplace(lock.python->address);
  }
  if (!locks.holders.empty()) finder->find_holders(locks.holders);
  return locks;
}

}  // namespace unknot
