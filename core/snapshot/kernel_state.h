// What the kernel tells of one thread, without stopping it.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "core/base/address.h"
#include "core/base/text.h"

namespace unknot {

struct SystemCall {
  int64_t number = 0;  // As target/system_calls.h numbers them.
  std::array<uint64_t, 6> arguments{};

  bool operator==(const SystemCall&) const = default;
};

struct KernelState {
  char state = '?';   // As in proc(5): R, S, D, T, t, Z.
  Text wait_channel;  // The kernel function that it sleeps in.
  std::optional<SystemCall> system_call;
  std::optional<double> cpu_seconds;
  std::optional<ThreadId> inner_tid;  // Its id in the process's own PID namespace, if that is another.

  bool operator==(const KernelState&) const = default;
};

}  // namespace unknot
