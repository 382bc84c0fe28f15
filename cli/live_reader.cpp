#include "cli/live_reader.h"

#include <sys/resource.h>

#include "system/proc_system.h"

namespace unknot {

void allow_many_open_files() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

Result<Snapshot> LiveReader::read(ProcessId process,
                                  const std::function<bool(ProcessId)>& is_read_anyway) const {
  ProcSystem system;
  CaptureOptions current = options;
  const auto capture_one = [&](ProcessId id) {
    return open_process(id, stopping, modules).and_then([&](const auto& target) {
      return capture(*target, system, current);
    });
  };
  auto snapshot = capture_one(process);
  if (!snapshot) return snapshot;
  if (options.following == Following::relevant) add_workers_of_pools(system, *snapshot);
  const auto first = snapshot->processes.front().pid;
  std::erase_if(snapshot->processes,
                [&](const Process& other) { return other.pid != first && is_read_anyway(*other.pid); });
  current.following = Following::nobody;
  capture_others(*snapshot, capture_one);
  for (Process& each : snapshot->processes) {
    if (each.pid) each.debugger_target = std::to_string(*each.pid);
  }
  return snapshot;
}

}  // namespace unknot
