#include "cli/run/job_reader.h"

#include <unistd.h>

#include <algorithm>

#include "cli/job/local_job.h"
#include "core/job/roles.h"
#include "system/access.h"

namespace unknot {
namespace {

// Each module keeps its file open, and a long job may load and delete many.
constexpr std::chrono::hours module_life(1);

}  // namespace

std::vector<ProcessId> JobReader::processes_in(const ProcessTable& table) const {
  std::vector<ProcessId> found = settings_.watched ? std::vector<ProcessId>() : table.tree(getpid());
  for (const ProcessId root : roots_) {
    if (std::ranges::count(found, root) == 0) std::ranges::copy(table.tree(root), std::back_inserter(found));
  }
  // Another watcher's looks are not the job's work.
  std::erase_if(found, [&](ProcessId process) {
    return process == witness_ || (table.has(process) && table.name(process) == "unknot" &&
                                   report_signal_of(table.files(), process));
  });
  return found;
}

std::vector<ProcessId> JobReader::processes_with_orphans() {
  return settings_.watched ? roots_ = processes() : processes();
}

void JobReader::forget_old_modules() {
  if (SteadyClock::now() - modules_since_ < module_life) return;
  modules_ = ModuleCache(settings_.search);
  modules_since_ = SteadyClock::now();
}

Result<Snapshot> JobReader::read_alone(ProcessId process, Stopping stopping, CaptureOptions options) {
  options.following = Following::nobody;
  return LiveReader{std::move(options), stopping, modules_}.read(process, [](ProcessId) { return true; });
}

Snapshot JobReader::read_with_variables(std::span<const ProcessId> processes,
                                        const std::function<bool(ProcessId)>& may_stop) {
  forget_old_modules();
  CaptureOptions options = settings_.capture;
  options.locals = true;
  options.loops = true;
  options.recorded_works = false;
  Snapshot all;
  for (const ProcessId process : processes) {
    auto one = read_alone(process, may_stop(process) ? Stopping::briefly : Stopping::never, options);
    if (one && one->processes.front().pid == process) append(all, *std::move(one));
  }
  assign_roles(all);
  return all;
}

Result<Snapshot> JobReader::read_job() {
  const ProcessTable table;
  auto snapshot =
      read_local_job(table, processes_in(table), {settings_.capture, Stopping::briefly, modules_}, {});
  if (!snapshot) return snapshot;
  const auto stopped = tracer_.stopped_threads();
  const auto as_if_untraced = [&](ThreadId thread, char& state) {
    if (state == 't' && stopped.contains(thread)) state = 'T';
  };
  for (Process& process : snapshot->processes) {
    for (Thread& thread : process.threads) {
      if (thread.tid && thread.kernel) as_if_untraced(*thread.tid, thread.kernel->state);
    }
    for (Sample& sample : process.samples) {
      for (ThreadSample& thread : sample.threads) as_if_untraced(thread.tid, thread.state);
    }
  }
  return snapshot;
}

Result<Snapshot> JobReader::read_crashed(ProcessId process) {
  auto snapshot = read_alone(process, Stopping::briefly, settings_.capture);
  if (snapshot) snapshot->processes.front().debugger_target.clear();  // It will be gone.
  return snapshot;
}

}  // namespace unknot
