// From a dump of PyTorch's Flight Recorder, as a pickle or as JSON, to one rank's process groups.
#pragma once

#include <optional>
#include <string_view>

#include "core/base/units.h"
#include "core/snapshot/snapshot.h"
#include "core/torch/plain_data.h"

namespace unknot::limits {
inline constexpr size_t dump_bytes = 256 * MiB;
inline constexpr size_t dump_groups = 1000;
}  // namespace unknot::limits

namespace unknot {

inline constexpr size_t dump_sample_bytes = 4096;
// Judged by that many bytes from the start of a file. Any pickle counts.
bool is_flight_recorder_dump(std::string_view start);

// The dumps of one job share their stacks, and the memory for reading them.
class FlightRecorderReader {
 public:
  // A dump does not say whose it is: only the name of its file does.
  Result<Process> read(std::string_view bytes, std::optional<int> rank);

 private:
  PlainData data_;
  StackPool stacks_;
};

}  // namespace unknot
