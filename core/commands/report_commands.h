// The commands that print a report, which the shell and the debuggers share.
#pragma once

#include <vector>

#include "core/capture/capture.h"
#include "core/commands/command.h"
#include "core/report/view.h"

namespace unknot {

// Where a front end gets its snapshots from.
class SnapshotSource {
 public:
  virtual ~SnapshotSource() = default;

  // The front end's own options for the command that shows `page`, such as the shell's TARGET.
  virtual std::vector<Option> options(Page page) = 0;
  virtual Result<Snapshot> snapshot(const View& view, CaptureOptions options, Console& console) = 0;
};

// `source` must outlive the commands.
std::vector<Command> report_commands(SnapshotSource& source);
Command job_command(SnapshotSource& source);
// The source must give a recording.
Command record_command(SnapshotSource& source);

}  // namespace unknot
