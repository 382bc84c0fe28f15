// Reading saved reports and texts, of which a large job has thousands.
#pragma once

#include "cli/input.h"
#include "core/snapshot/json.h"

namespace unknot {

// Equal stacks share their frames, whichever input they came from.
class WrittenReader {
 public:
  // `input` is a saved report or a text.
  Result<Snapshot> read(const Input& input);

 private:
  SnapshotReader reports_;
  StackPool text_stacks_;
};

}  // namespace unknot
