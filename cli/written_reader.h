// Reading saved reports and texts, of which a large job has thousands.
#pragma once

#include "cli/input.h"
#include "core/snapshot/json.h"
#include "core/torch/flight_recorder.h"

namespace unknot {

// Equal stacks share their frames, whichever input they came from.
class WrittenReader {
 public:
  // `input` is a saved report, a text or a Flight Recorder dump.
  Result<Snapshot> read(const Input& input);

 private:
  Result<Snapshot> read_dump(const Input& input);

  FlightRecorderReader dumps_;
  SnapshotReader reports_;
  StackPool text_stacks_;
};

}  // namespace unknot
