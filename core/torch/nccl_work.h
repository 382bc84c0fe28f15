// c10d::ProcessGroupNCCL::WorkNCCL: a collective, a send or a receive that was queued on a GPU.
#pragma once

#include <optional>

#include "core/target/target.h"
#include "core/torch/backend.h"

namespace unknot {

struct NcclWork {
  Work work;  // Its `order` is when it was issued, in nanoseconds of the monotonic clock.
  Address communicator;
  Address end_event;  // The Flight Recorder's entry has the same.
};

// What a work's object cannot tell by itself.
struct WorkContext {
  Architecture architecture = Architecture::x86_64;
  std::optional<double> monotonic_seconds;
};

bool is_nccl_work(Memory& memory, Address object);
// Nothing if it is damaged, or laid out in an unknown way.
std::optional<NcclWork> read_nccl_work(Memory& memory, Address object, const Backend& backend,
                                       const WorkContext& context);

}  // namespace unknot
