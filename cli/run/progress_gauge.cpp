#include "cli/run/progress_gauge.h"

#include "cli/run/thread_counters.h"
#include "core/diagnose/analyse.h"
#include "unwind/live/freeze.h"

namespace unknot {
namespace {

// A loop that waits for a flag has the same few values in its registers each time round.
std::unordered_map<ThreadId, size_t> hash_registers(const ProcFiles& files, ProcessId process) {
  std::unordered_map<ThreadId, size_t> hashes;
  while_frozen(files, process, [&](const std::vector<FrozenThread>& threads) {
    for (const FrozenThread& thread : threads) {
      if (!thread.registers) continue;
      for (const uint64_t word : thread.registers->general)
        hashes[thread.tid] = mix_hash(hashes[thread.tid], word);
    }
  });
  return hashes;
}

}  // namespace

void ProgressGauge::overlook_stops() {
  for (auto& [process, counters] : counters_) counters = read_counters(files_, process);
}

bool ProgressGauge::shows_progress() {
  std::map<ProcessId, ProcessLook> looks;
  for (const ProcessId process : reader_.processes())
    looks[process] = {.before = std::move(counters_[process]), .now = read_counters(files_, process)};
  std::vector<ProcessId> processes;
  counters_.clear();
  for (const auto& [process, look] : looks) {
    processes.push_back(process);
    counters_.try_emplace(process);
  }
  // Only native frames tell spinning from work, and they need a stop. A process that sleeps is left asleep:
  // another watcher would take its waking for progress.
  const Snapshot snapshot = reader_.read_with_variables(
      processes, [&](ProcessId process) { return has_busy_thread(looks.at(process)); });
  for (auto& [process, look] : looks) {
    if (has_busy_thread(look)) look.register_hashes = hash_registers(files_, process);
  }
  overlook_stops();

  const Report report = analyse(snapshot, rules_);
  ProgressVerdict verdict = judge_progress(std::move(history_), {report, looks}, rules_);
  looks_.add({report, looks}, verdict.makes_progress);
  doubt_ = std::move(verdict.doubt);
  history_ = std::move(verdict.history);
  return verdict.makes_progress;
}

}  // namespace unknot
