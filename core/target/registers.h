// A thread's registers, by what they mean, so that core/ needs no architecture's names.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "core/base/address.h"
#include "core/snapshot/kernel_state.h"

namespace unknot {

struct Registers {
  Address pc;
  Address sp;
  Address thread_pointer;  // Its pthread_t. Null if the source does not give it.
  // What a function that has just been entered was given. x86-64: rdi, rsi, rdx, rcx, r8, r9.
  std::array<uint64_t, 6> call_arguments{};
  // The call that the thread is in. x86-64: orig_rax if not negative, with rdi, rsi, rdx, r10, r8, r9.
  std::optional<SystemCall> system_call;
  // The stop makes that call fail, and not restart. A socket's calls do so only if the socket has a timeout.
  bool call_is_interrupted = false;
};

}  // namespace unknot
