// The counters and the unfinished works of a ProcessGroupNCCL.
#pragma once

#include <span>
#include <vector>

#include "core/torch/nccl_work.h"

namespace unknot {

struct NcclGroup {
  ProcessGroup group;
  std::vector<Address> end_events;  // One for each of its works.
};

// From 2.8 on, the watchdog is an object of its own: a vtable, a thread, then its group.
bool is_nccl_watchdog(Memory& memory, Address object);

// `awaited` are works in whose wait() a thread is. With TORCH_NCCL_BLOCKING_WAIT the group does not list
// them.
NcclGroup read_nccl_group(Memory& memory, const Backend& backend, const WorkContext& context,
                          std::span<const Address> awaited = {});

}  // namespace unknot
