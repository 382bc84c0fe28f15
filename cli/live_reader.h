// Reading live processes of this machine, together with those that they wait for.
#pragma once

#include <functional>

#include "core/capture/capture.h"
#include "unwind/live/live_target.h"

namespace unknot {

// Each library stays open, and a large program has more than the usual limit of 1,024.
void allow_many_open_files();

struct LiveReader {
  CaptureOptions options;
  Stopping stopping = Stopping::briefly;
  ModuleCache& modules;

  // The process comes first. Of those that it waits for, the ones that are read anyway are left out.
  Result<Snapshot> read(ProcessId process, const std::function<bool(ProcessId)>& is_read_anyway) const;
};

}  // namespace unknot
