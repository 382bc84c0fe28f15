#include "core/diagnose/profile/read_profiles.h"

#include <map>

#include "core/diagnose/inferred_waits.h"
#include "core/reading/job_reading.h"

namespace unknot {
namespace {

constexpr size_t stacks_read_at_once = 2000;  // Each needs a copy of its frames meanwhile.
constexpr double active_share = 0.02;

Thread as_thread(const Profile& profile, const ProfileEntry& entry) {
  const SampledState& state = entry.count->state;
  std::vector<Frame> frames;
  for (const Frame* frame : profile.frames_of(state.stack)) frames.push_back(*frame);
  Thread thread{.name = entry.thread->name,
                .collecting_garbage = state.collecting_garbage,
                .stack = Stack(std::move(frames)),
                .kernel = KernelState{.state = state.running ? 'R' : 'S'}};
  // Of a bare futex, the frames may say more.
  if (state.wait && state.wait != WaitKind::futex) thread.wait = Wait{.kind = *state.wait};
  return thread;
}

void find_time_use(const Report& report, ThreadRef ref, ProfileEntry& entry) {
  const SampledState& state = entry.count->state;
  const Wait* wait = report.wait(ref);
  if (wait != nullptr && (!state.running || wait->kind == WaitKind::gil)) entry.wait = wait->kind;
  if (!entry.wait) entry.wait = state.wait;
  const auto collective = wait_in_frames(report, ref);
  const auto frames = report.thread(ref).stack.frames();
  if (state.collecting_garbage) {
    entry.use = TimeUse::garbage_collection;
  } else if (entry.wait == WaitKind::gil) {
    entry.use = TimeUse::gil;
  } else if (!report.reading(ref).idle_in.empty()) {
    entry.use = TimeUse::idle;
    entry.name = report.reading(ref).idle_in;
  } else if (collective && !collective->is_indirect && !collective->is_rendezvous) {
    entry.use = TimeUse::collective;
    entry.name = collective->name;
  } else if (collective && collective->is_indirect && !is_python(frames[collective->frame])) {
    entry.use = TimeUse::gpu;
  } else if (data_wait_frame(report, ref)) {
    entry.use = TimeUse::data_loader;
  } else if (!state.running) {
    const bool is_for_lock = entry.wait && is_lock(*entry.wait) && entry.wait != WaitKind::join;
    entry.use = is_for_lock ? TimeUse::lock : TimeUse::other_wait;
  }
}

// The time in the interpreter's own code is that of the Python function which it runs, and the time inside
// the system's libraries that of the function by which they were entered.
void fold_frames(std::span<const Frame* const> frames, std::span<const FrameRole> roles, Text interpreter,
                 ProfileEntry& entry) {
  size_t outside_system = 0;
  while (outside_system < roles.size() && roles[outside_system].system) ++outside_system;
  size_t own = 0;
  while (own < frames.size() && !is_python(*frames[own]) && !roles[own].user &&
         (roles[own].system || frames[own]->module == interpreter))
    ++own;
  const bool interprets = entry.count->state.running && own < frames.size() && is_python(*frames[own]);
  for (size_t i = 0; i < frames.size(); ++i) {
    const FrameRole& role = roles[i];
    const bool is_inside_system = role.system && i + 1 != outside_system;
    const bool repeats_nameless = i > 0 && frames[i]->function.empty() && frames[i - 1]->function.empty() &&
                                  frames[i]->module == frames[i - 1]->module;
    const bool folded = (!role.glue.empty() && !(role.system && !is_inside_system)) || is_inside_system ||
                        role.builtin || repeats_nameless || (interprets && i < own);
    entry.frames.push_back({frames[i], folded, role.user, role.system});
  }
}

void read_entries(const Process& process, const Rules& rules, std::span<ProfileEntry> entries) {
  const Profile& profile = *process.profile;
  // As in a pasted text, the frames tell the waits that nothing else does.
  Snapshot samples{{{.origin = Origin::text, .interpreter_module = process.interpreter_module}}};
  for (const ProfileEntry& entry : entries) samples.processes[0].threads.push_back(as_thread(profile, entry));
  Report report = read_threads(samples, rules);
  infer_waits(report, rules);
  for (ThreadRef ref; ref.thread < entries.size(); ++ref.thread) {
    ProfileEntry& entry = entries[ref.thread];
    find_time_use(report, ref, entry);
    fold_frames(profile.frames_of(entry.count->state.stack), report.reading(ref).stack->roles,
                process.interpreter_module, entry);
  }
}

void add_recording(const Process& process, const Rules& rules, ProfiledProcess& into) {
  const Profile& profile = *process.profile;
  into.seconds += profile.seconds;
  if (profile.collectives) into.collectives = into.collectives.value_or(0) + *profile.collectives;
  const size_t first = into.entries.size();
  for (const ProfiledThread& thread : profile.threads) {
    // A thread that waits for a CPU is sampled as running too, so the kernel's figure sets the scale.
    double running = 0;
    for (const ProfileCount& count : thread.counts)
      running += count.state.running ? static_cast<double>(count.samples) : 0;
    for (const ProfileCount& count : thread.counts) {
      if (count.samples == 0) continue;
      const auto samples = static_cast<double>(count.samples);
      into.entries.push_back(
          {.thread = &thread,
           .count = &count,
           .seconds = samples * profile.seconds_per_sample(),
           .cpu_seconds = count.state.running ? thread.cpu_seconds * samples / running : 0});
    }
  }
  for (auto rest = std::span(into.entries).subspan(first); !rest.empty();) {
    const size_t count = std::min(rest.size(), stacks_read_at_once);
    read_entries(process, rules, rest.first(count));
    rest = rest.subspan(count);
  }
}

bool has_python_frames(const ProfileEntry& entry) {
  return std::ranges::any_of(entry.frames, [](const ProfiledFrame& each) { return is_python(*each.frame); });
}

// The name of the Python thread in which the ranks wait for each other. A slow rank may never be seen there.
std::optional<Text> name_of_training_thread(const ProfileReading& reading) {
  std::map<std::string_view, double> by_name;
  for (const ProfiledProcess& process : reading.processes) {
    for (const ProfileEntry& entry : process.entries) {
      if ((entry.use == TimeUse::collective || entry.use == TimeUse::gpu) && has_python_frames(entry))
        by_name[entry.thread->name.view()] += entry.seconds;
    }
  }
  const auto most = std::ranges::max_element(by_name, {}, [](const auto& each) { return each.second; });
  return most != by_name.end() ? std::optional(Text(most->first)) : std::nullopt;
}

// The threads that work, or else those that at least wake, or else the main thread.
void mark_active_threads(const Process& own, std::optional<Text> training_thread, ProfiledProcess& process) {
  struct Tally {
    double seconds = 0;
    double working = 0;
    int64_t changes = 0;
    bool is_lead = false;

    bool works() const { return working > active_share * seconds; }
  };
  std::map<ThreadId, Tally> tallies;
  for (const ProfileEntry& entry : process.entries) {
    Tally& tally = tallies[entry.thread->tid];
    tally.seconds += entry.seconds;
    if (entry.use == TimeUse::idle) continue;
    const bool awaits_others = entry.use == TimeUse::collective || entry.use == TimeUse::gpu;
    const bool works = awaits_others ? has_python_frames(entry)
                                     : entry.use != TimeUse::other_wait && entry.use != TimeUse::lock;
    if (works) tally.working += entry.seconds;
    tally.changes += entry.count->state.running ? entry.count->samples : entry.count->sleeps;
    tally.is_lead |= own.rank && entry.thread->name == training_thread && has_python_frames(entry);
  }
  // Threads that each live for a moment may do all the work together.
  double work = 0;
  for (const auto& [tid, tally] : tallies) work += tally.works() ? tally.working : 0;
  const auto standing = [&](const std::pair<const ThreadId, Tally>& thread) {
    if (thread.second.works() && work >= active_share * process.seconds) return 2;
    return thread.second.changes > 2 ? 1 : 0;
  };
  const auto lead = std::ranges::max_element(tallies, {}, [&](const auto& thread) {
    return std::tuple(thread.second.is_lead, standing(thread), thread.first == own.pid,
                      thread.second.working);
  });
  for (ProfileEntry& entry : process.entries) {
    const auto& thread = *tallies.find(entry.thread->tid);
    entry.is_lead = thread.first == lead->first || thread.second.is_lead;
    const bool is_active = standing(thread) >= std::max(standing(*lead), 1);
    entry.is_active = entry.is_lead || (is_active && entry.use != TimeUse::idle);
  }
}

}  // namespace

std::shared_ptr<const ProfileReading> read_profiles(const Snapshot& snapshot, const Rules& rules) {
  using Identity = std::tuple<bool, int, std::string_view, ProcessId>;
  std::map<Identity, ProfiledProcess> merged;
  for (size_t index = 0; index < snapshot.processes.size(); ++index) {
    const Process& process = snapshot.processes[index];
    if (!process.profile) continue;
    ProfiledProcess& into =
        merged[process.rank ? Identity(false, *process.rank, "", 0)
                            : Identity(true, 0, process.host.view(), process.pid.value_or(0))];
    into.process = index;
    add_recording(process, rules, into);
  }
  if (merged.empty()) return nullptr;
  auto reading = std::make_shared<ProfileReading>();
  for (auto& [identity, process] : merged) reading->processes.push_back(std::move(process));
  const auto training_thread = name_of_training_thread(*reading);
  for (ProfiledProcess& process : reading->processes)
    mark_active_threads(snapshot.processes[process.process], training_thread, process);
  return reading;
}

}  // namespace unknot
