// Waits on the locks of C and C++ libraries, worked out after the stop from the words that were copied.
#pragma once

#include "core/capture/locks/initialisers.h"
#include "core/capture/locks/thread_directory.h"

namespace unknot {

// The index of the innermost frame whose symbol holds `part`, among those that can belong to the wait itself.
std::optional<size_t> waiting_frame(const NativeStack& stack, std::string_view part);

class NativeWaits {
 public:
  NativeWaits(Target& target, const ProcessCopy& copy, ThreadDirectory& threads)
      : target_(target), copy_(copy), memory_(*copy.frozen), threads_(threads), initialisers_(target, copy) {}

  Wait of(const MergedThread& waiter, const FutexWait& futex);

 private:
  std::optional<Wait> as_mutex(const MergedThread& waiter, const FutexWait& futex);
  std::optional<Wait> as_rwlock(const MergedThread& waiter, const FutexWait& futex);
  std::optional<Wait> as_join(const MergedThread& waiter, const FutexWait& futex);
  std::optional<Wait> as_initialisation(const MergedThread& waiter, const FutexWait& futex);
  Wait without_owner(const MergedThread& waiter, const FutexWait& futex);
  void add_name(Wait& wait);

  Target& target_;
  const ProcessCopy& copy_;
  FrozenMemory& memory_;
  ThreadDirectory& threads_;
  Initialisers initialisers_;
  std::unordered_map<Address, std::optional<Symbol>> symbols_;
};

}  // namespace unknot
