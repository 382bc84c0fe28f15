// Reads a report that was saved with --json.
#pragma once

#include <iosfwd>
#include <memory>

#include "core/base/result.h"
#include "core/snapshot/snapshot.h"

namespace unknot {

// Skips text around the object, such as a debugger's. Several reports in a row give one snapshot.
Result<Snapshot> read_snapshot_json(std::istream& in);

// The same for many inputs. A stack that is in several of them is parsed once and kept once.
class SnapshotReader {
 public:
  SnapshotReader();
  ~SnapshotReader();

  Result<Snapshot> read(std::istream& in);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace unknot
