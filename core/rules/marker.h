// A rule that tells capture which Python frames of a library hold facts that are worth reading.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "core/rules/pattern.h"

namespace unknot {

enum class Marker : uint8_t {
  condition_wait,  // Its first argument is a condition, whose lock it has given away while it waits.
  forks,           // A worker that was made by fork runs on top of it.
  starts_worker,   // The first frame of such a worker.
  loads_data,      // The loop of a rank's worker.
  spawns_rank,     // Its argument `i` is the process's number on its host.
  joins_group,     // Its arguments `rank` and `world_size` give the process's place in the job.
  starts_thread,   // It runs a thread's function, and does nothing of its own.
  self_contained,  // A helper thread's loop, which runs none of the program's code.
};

inline constexpr auto marker_names =
    std::to_array<std::string_view>({"condition-wait", "forks", "starts-worker", "loads-data", "spawns-rank",
                                     "joins-group", "starts-thread", "self-contained"});

struct MarkerRule {
  Marker means = Marker::condition_wait;
  FramePattern frame;
};

}  // namespace unknot
