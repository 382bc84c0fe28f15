#include "cli/run/progress_gauge.h"

#include <algorithm>

#include "cli/run/thread_conduct.h"
#include "core/base/limits.h"
#include "core/diagnose/analyse.h"
#include "core/job/counters.h"
#include "core/reading/frame_place.h"
#include "core/reading/job_reading.h"
#include "unwind/live/freeze.h"

namespace unknot {
namespace {

// Waking up to wait again takes less than either.
constexpr double busy_share = 0.03;
constexpr double work_between_sleeps = 0.001;
// Threads and processes too short-lived to be looked at. The kernel gives their time in coarse ticks.
constexpr double unseen_share = 0.1;
constexpr double unseen_seconds = 0.04;
// A monitor reads much too, but in small pieces.
constexpr double bulk_bytes_per_second = limits::MiB;
constexpr int64_t bulk_bytes_per_call = limits::KiB;

size_t hash_of(std::string_view text) { return std::hash<std::string_view>()(text); }

bool is_busy(const ThreadCounters& used, double seconds) {
  // On a crowded machine, a thread that never sleeps may still get little.
  return used.cpu_seconds > busy_share * seconds || (used.state == 'R' && used.sleeps <= 1);
}

bool has_busy_thread(const ProcessCounters& now, const ProcessCounters& before) {
  return std::ranges::any_of(now.threads, [&](const auto& thread) {
    const auto earlier = before.threads.find(thread.first);
    return earlier != before.threads.end() &&
           is_busy(thread.second.since(earlier->second), in_seconds(now.time - before.time));
  });
}

bool has_unseen_work(const ProcessCounters& now, const ProcessCounters& before) {
  double unseen = now.cpu_seconds - before.cpu_seconds;
  for (const auto& [thread, counters] : now.threads) {
    if (const auto earlier = before.threads.find(thread); earlier != before.threads.end())
      unseen -= counters.since(earlier->second).cpu_seconds;
  }
  return unseen > std::max(unseen_seconds, unseen_share * in_seconds(now.time - before.time));
}

bool moves_bulk(const ThreadCounters& used, double seconds) {
  const int64_t bytes = used.bytes_read + used.bytes_written;
  return static_cast<double>(bytes) > bulk_bytes_per_second * seconds &&
         bytes > bulk_bytes_per_call * used.reads_and_writes;
}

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

bool waits_in_counted_collective(const Report& report) {
  return report.job && std::ranges::any_of(report.job->ranks, [&](const RankReading& rank) {
           const auto& groups = report.snapshot.processes[rank.process].process_groups;
           const bool is_inside =
               rank.collective && !rank.collective->is_indirect && !rank.collective->is_rendezvous;
           return std::ranges::any_of(groups, [&](const ProcessGroup& group) {
             return group.enqueued && group.completed && (is_inside || group.enqueued > group.completed);
           });
         });
}

// Where there are ranks, their launchers and the services beside them tick on whatever happens.
bool may_lead(const Report& report, const Process& process) {
  if (!report.job || process.rank || !process.membership) return true;
  const bool ranks_wait = std::ranges::any_of(
      report.job->ranks, [](const RankReading& rank) { return rank.collective.has_value(); });
  return process.membership->role == Role::worker && !process.python.empty() && !ranks_wait;
}

}  // namespace

struct ProgressGauge::ThreadLook {
  const Report& report;
  ThreadRef ref;
  ThreadCounters used;
  double seconds = 0;
  bool leads = false;
  bool was_asleep = false;  // When its counters were last read.
  std::optional<size_t> registers;

  // After our own stop it may have had to go back to sleep.
  bool has_woken() const { return used.sleeps > (was_asleep ? 0 : 1); }
};

bool ProgressGauge::Seen::is_new(size_t state) {
  if (states_.size() >= limits::remembered_states) states_.clear();
  return states_.insert(state).second;
}

bool ProgressGauge::Seen::changes(size_t key, size_t value) {
  const bool is_known = !is_new(key);
  return is_new(mix_hash(key, value)) && is_known;
}

bool ProgressGauge::computes(const ThreadLook& look, ThreadHistory& history) {
  const ThreadReading& reading = look.report.reading(look.ref);
  const Wait* wait = look.report.wait(look.ref);
  const bool busy = is_busy(look.used, look.seconds);
  // Threads that compute in Python take turns, and on a crowded machine most looks catch them changing over.
  const bool has_turns = wait != nullptr && wait->kind == WaitKind::gil;
  const bool worked_before = std::exchange(history.worked, false);
  if (!reading.idle_in.empty()) return false;
  const bool works_between_sleeps =
      look.used.sleeps > 1 &&
      look.used.cpu_seconds > work_between_sleeps * static_cast<double>(look.used.sleeps);
  if (has_turns) {
    const auto frames = look.report.thread(look.ref).stack.frames();
    const auto line = std::ranges::find_if(frames, is_python);
    const bool works = busy && line != frames.end() && !is_line_of_empty_loop(*line);
    history.worked = worked_before || works;
    return worked_before && works;
  }
  if (spins(look.report, look.ref)) return false;
  if (wait != nullptr || reading.blocked) {
    history.worked = worked_before && busy;
    return works_between_sleeps && (busy || look.leads);
  }
  // One look may catch a wait between two calls that would show it.
  history.worked = busy && (!look.registers || history.states.is_new(*look.registers));
  return history.worked && worked_before;
}

bool ProgressGauge::gets_input(const ThreadLook& look, ThreadHistory& history) {
  const Wait* wait = look.report.wait(look.ref);
  constexpr std::array others{WaitKind::gil, WaitKind::child, WaitKind::sleep, WaitKind::signal};
  const bool awaits = wait != nullptr && std::ranges::count(others, wait->kind) == 0;
  if (!std::exchange(history.awaited_input, awaits) || !awaits) return false;
  if (wait->timed) return is_kernel_wait(wait->kind) && look.used.bytes_read > 0;
  return look.has_woken();  // Nothing else would have woken it.
}

bool ProgressGauge::reaches_new_state(const ThreadLook& look, ThreadHistory& history) {
  const auto frames = look.report.thread(look.ref).stack.frames();
  const auto& roles = look.report.reading(look.ref).stack->roles;
  // The brief steps between two sleeps are seldom seen, and would each be new.
  if (!look.report.reading(look.ref).blocked && !is_busy(look.used, look.seconds)) return false;
  bool is_new = false;
  size_t calls = 0;
  size_t place = 0;
  for (size_t i = frames.size(); i-- > 0;) {
    const Frame& frame = frames[i];
    if (frame.kind != FrameKind::python) continue;
    calls = mix_hash(calls, frame.function.hash());
    if (roles[i].user && !is_line_of_empty_loop(frame))
      place = mix_hash(place, FramePlace::Hash()(FramePlace(frame)));
    for (const Variable& variable : frame.variables) {
      if (measures_progress(variable, roles[i].user))
        is_new |= history.states.changes(mix_hash(calls, variable.name.hash()), hash_of(variable.value));
    }
  }
  // A script's own variables are global: if it has slept all along, another thread has changed them.
  return history.states.changes(0, place) ||
         (is_new && (look.has_woken() || is_busy(look.used, look.seconds)));
}

bool ProgressGauge::process_gets_on(const Report& report, size_t index, const ProcessCounters& now) {
  const Process& process = report.snapshot.processes[index];
  ProcessHistory& history = histories_[*process.pid];
  const ProcessCounters& before = history.counters;
  const bool can_lead = may_lead(report, process);
  const std::vector<bool> leads = leading_threads(report, index);
  const auto registers = has_busy_thread(now, before) ? hash_registers(files_, *process.pid)
                                                      : std::unordered_map<ThreadId, size_t>();
  bool gets_on = can_lead && commands_.is_new(hash_of(process.command));
  for (const auto& [file, position] : now.read_positions) {
    gets_on |=
        history.states.changes(mix_hash(hash_of(file.second), file.first), hash_of(position)) && can_lead;
  }
  std::erase_if(history.threads, [&](const auto& thread) { return !now.threads.contains(thread.first); });
  for (ThreadRef ref{index, 0}; ref.thread < process.threads.size(); ++ref.thread) {
    const ThreadId tid = report.thread(ref).tid.value_or(0);
    const auto counted = now.threads.find(tid);
    if (counted == now.threads.end()) continue;
    const auto earlier = before.threads.find(tid);
    const ThreadCounters& start = earlier != before.threads.end() ? earlier->second : counted->second;
    const auto hashed = registers.find(tid);
    const ThreadLook look{
        .report = report,
        .ref = ref,
        .used = counted->second.since(start),
        .seconds = in_seconds(now.time - before.time),
        .leads = can_lead && leads[ref.thread],
        .was_asleep = start.state == 'S',
        .registers = hashed != registers.end() ? std::optional(hashed->second) : std::nullopt};
    ThreadHistory& thread = history.threads[tid];
    gets_on |= computes(look, thread) || moves_bulk(look.used, look.seconds);
    if (!look.leads) continue;
    gets_on |= gets_input(look, thread) || look.used.bytes_written > 0;
    gets_on |= reaches_new_state(look, thread);
  }
  if (process.tasks && can_lead) gets_on |= tasks_get_on(*process.tasks, history);
  return gets_on;
}

bool ProgressGauge::tasks_get_on(const std::vector<Task>& tasks, ProcessHistory& history) const {
  // A loop that polls starts and ends tasks too, but their number only goes round.
  const bool are_fewer = tasks.size() < std::exchange(history.tasks, tasks.size());
  bool get_on = are_fewer && history.states.is_new(tasks.size());
  for (const Task& task : tasks) {
    for (const Frame& frame : task.stack.frames()) {
      const size_t call = mix_hash(frame.file.hash(), frame.function.hash());
      const bool is_users = !any_matches(rules_.installed, frame);
      for (const Variable& variable : frame.variables) {
        if (measures_progress(variable, is_users))
          get_on |= history.states.changes(mix_hash(call, variable.name.hash()), hash_of(variable.value));
      }
    }
  }
  return get_on;
}

bool ProgressGauge::collectives_advance(const Report& report) {
  bool advance = false;
  for (const Process& process : report.snapshot.processes) {
    const auto sum = sum_of_counters(process);
    if (sum) advance |= std::exchange(histories_[*process.pid].collectives, sum) != sum;
  }
  return advance;
}

// Native frames need a stop. They tell spinning from work, and lead to a process group's counters.
Snapshot ProgressGauge::look_at_stacks(const Counters& now) {
  std::vector<ProcessId> processes;
  for (const auto& [process, counters] : now) processes.push_back(process);
  std::ranges::sort(processes);
  return reader_.glance(processes, [&](ProcessId process) {
    const ProcessCounters& counters = now.at(process);
    return counters.threads.size() > 1 || has_busy_thread(counters, histories_[process].counters);
  });
}

void ProgressGauge::overlook_stops() {
  for (auto& [process, history] : histories_) history.counters = read_counters(files_, process);
}

bool ProgressGauge::shows_progress() {
  Counters now;
  for (const ProcessId process : reader_.processes()) now[process] = read_counters(files_, process);
  std::erase_if(histories_, [&](const auto& history) { return !now.contains(history.first); });
  const Snapshot snapshot = look_at_stacks(now);
  const Report report = analyse(snapshot, rules_);
  bool gets_on = false;
  std::unordered_set<ProcessId> read;
  for (size_t index = 0; index < snapshot.processes.size(); ++index) {
    const ProcessId process = *snapshot.processes[index].pid;
    read.insert(process);
    gets_on |= process_gets_on(report, index, now.at(process));
  }
  for (const auto& [process, counters] : now) {
    ProcessCounters& before = histories_[process].counters;
    // A process that cannot be read gets the benefit of the doubt.
    gets_on |=
        has_unseen_work(counters, before) || (!read.contains(process) && has_busy_thread(counters, before));
    before = read_counters(files_, process);  // Our stops must not count as its doing.
  }
  return collectives_advance(report) || (gets_on && !waits_in_counted_collective(report));
}

}  // namespace unknot
