// A process's part in a distributed job, and the hosts that were asked about the job.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/text.h"
#include "core/snapshot/stack.h"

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

// PyTorch sees a work start only if timing is on, so one that is `scheduled` may have started.
enum class WorkState : uint8_t { scheduled, started, timed_out };

// A collective, a send or a receive that a rank has issued, and that has not ended there.
struct Work {
  Text name;           // "all_reduce". Empty if nothing tells.
  int64_t number = 0;  // Among the group's collectives, or among this rank's sends and receives in it.
  bool point_to_point = false;
  std::optional<int> peer;  // A global rank.
  std::optional<int64_t> input_elements;
  std::optional<int64_t> output_elements;
  Text element_type;
  WorkState state = WorkState::scheduled;
  std::optional<double> age;     // In seconds.
  std::optional<int64_t> order;  // It rises with each work of the rank. Those of one batch share it.
  Stack stack;                   // The Python frames that issued it.

  bool operator==(const Work&) const = default;
};

// The numbers count the group's collectives, so they are equal on ranks that keep step.
struct ProcessGroup {
  Text backend;  // "gloo"
  Text name;     // Equal on all its members.
  int rank = 0;  // Within the group; -1 if unknown.
  int size = 0;  // 0 if unknown.
  std::optional<int64_t> enqueued;
  std::optional<int64_t> completed;
  Text collective;                    // The name of one that is outstanding: "all_reduce".
  std::optional<int64_t> operations;  // Also counts sends and receives, so it differs between ranks.
  // The global ranks in the group's order, as "0-3,8". As a Text, all members share one copy.
  Text members;
  Text description;  // The program's own name for it.
  std::optional<std::vector<Work>>
      works;                       // The unfinished ones, oldest first. Nothing unless they are known.
  bool counts_may_differ = false;  // Up to PyTorch 2.5, NCCL's count of collectives takes in some transfers.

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
