// c10d::Backend, the base of gloo's and NCCL's process groups.
#pragma once

#include <optional>

#include "core/snapshot/job.h"
#include "core/target/memory.h"

namespace unknot {

enum class BackendKind : uint8_t { gloo, nccl };

struct Backend {
  BackendKind kind = BackendKind::gloo;
  Address object;
  uint64_t header_bytes = 0;  // The vtable and the reference counts, as in each of PyTorch's counted objects.
  ProcessGroup group;         // Without its counters.
};

// Nothing unless a ProcessGroupGloo or ProcessGroupNCCL is at `object`. `known_size` is 0 if it is not known.
std::optional<Backend> read_backend(Memory& memory, Address object, size_t known_size = 0);

// Where a backend keeps its c10d::ProcessGroupStatus, if this release has a pointer to one.
std::optional<Address> find_status_pointer(Memory& memory, Address from);

}  // namespace unknot
