// A process's part in a distributed job, and the hosts that were asked about the job.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/text.h"

namespace unknot {

// A worker is started by a rank, as a DataLoader's are. A helper is any other process of the job.
enum class Role : uint8_t { launcher, rank, worker, helper };

struct Membership {
  Role role = Role::rank;
  Text job;  // Equal for all the processes of one job, if the launcher names it.
  std::optional<int> world_size;
  std::optional<int> local_rank;
  std::optional<int> local_size;  // How many ranks the launcher started on this host.
  std::optional<int> owner_rank;  // Of a worker.

  bool operator==(const Membership&) const = default;
};

// The numbers count the group's collectives, so they are equal on ranks that keep step.
struct ProcessGroup {
  Text backend;  // "gloo"
  Text name;     // Equal on all its members.
  int rank = 0;  // Within the group.
  int size = 0;
  std::optional<int64_t> enqueued;
  std::optional<int64_t> completed;
  Text collective;                    // The name of one that is outstanding: "all_reduce".
  std::optional<int64_t> operations;  // Also counts sends and receives, so it differs between ranks.

  // The default group is "0", and older PyTorch names none.
  bool may_be_default() const { return name.empty() || name == "0"; }
  bool operator==(const ProcessGroup&) const = default;
};

struct Host {
  Text name;            // As the user or the scheduler gave it.
  std::string failure;  // Empty if it answered.

  bool operator==(const Host&) const = default;
};

}  // namespace unknot
