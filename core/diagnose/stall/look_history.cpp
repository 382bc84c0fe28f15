#include "core/diagnose/stall/look_history.h"

#include "core/diagnose/progress.h"
#include "core/reading/frame_place.h"

namespace unknot {
namespace {

// Only some looks have native frames.
size_t hash_of_python_place(const Thread& thread) {
  size_t hash = 0;
  for (const Frame& frame : thread.stack.frames()) {
    if (is_python(frame)) hash = mix_hash(hash, FramePlace::Hash()(FramePlace(frame)));
  }
  return hash;
}

// Whether it has computed or written. Waking up to wait again is neither.
bool has_acted(const ProcessLook& look, ThreadId tid) {
  const auto before = look.before.threads.find(tid), now = look.now.threads.find(tid);
  if (before == look.before.threads.end() || now == look.now.threads.end()) return false;
  const ThreadCounters used = now->second.since(before->second);
  return used.bytes_written > 0 || used.cpu_seconds > busy_cpu_share * look.seconds();
}

}  // namespace

void LookHistory::add(const JobLook& look, bool makes_progress) {
  std::erase_if(processes_, [&](const auto& process) { return !look.processes.contains(process.first); });
  for (const Process& process : look.report.snapshot.processes) {
    const ProcessLook& counted = look.processes.at(*process.pid);
    OfProcess& history = processes_[*process.pid];
    const auto earlier = std::exchange(history.movements, {});
    if (makes_progress) history = {};
    ++history.looks;
    if (!earlier.empty()) history.seconds += counted.seconds();
    for (const Thread& thread : process.threads) {
      if (!thread.tid) continue;
      Movement& movement = history.movements[*thread.tid] = {hash_of_python_place(thread)};
      if (const auto was = earlier.find(*thread.tid); was != earlier.end()) {
        const bool moved = was->second.place != movement.place || has_acted(counted, *thread.tid);
        movement.last = moved ? process.time : was->second.last;
      }
      ProfiledThread& profiled = history.builder.thread(*thread.tid);
      profiled.name = thread.name;
      profiled.last_moved = movement.last;
      if (thread.torn) continue;
      SampledState state{.running = thread.kernel && thread.kernel->state == 'R'};
      if (thread.wait) state.wait = thread.wait->kind;
      ++history.builder.count_of(*thread.tid, thread.stack.frames(), state).samples;
    }
  }
}

void LookHistory::add_profiles_to(Snapshot& snapshot) const {
  for (Process& process : snapshot.processes) {
    const auto found = processes_.find(process.pid.value_or(0));
    if (found == processes_.end() || found->second.seconds <= 0) continue;
    const OfProcess& history = found->second;
    Profile& profile = process.profile.emplace(history.builder.profile());
    profile.is_history = true;
    profile.rounds = history.looks;
    profile.seconds = history.seconds;
    profile.rate = static_cast<double>(history.looks) / history.seconds;
  }
}

}  // namespace unknot
