#include "cli/record/recorder.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cmath>

#include "cli/job/local_job.h"
#include "cli/limits.h"
#include "core/base/clock.h"
#include "core/base/file.h"
#include "core/capture/prepare.h"
#include "system/proc_system.h"

namespace unknot {
namespace {

using namespace std::chrono_literals;

constexpr Duration between_namings = 1s;
constexpr Duration longest_between_searches = 1s;
constexpr Duration longest_between_descriptions = 10s;
constexpr double shortest_kept_seconds = 0.5;  // Of a process that has ended, or of a script before its exec.

CaptureOptions for_descriptions(const CaptureOptions& options) {
  return {.layout_file = options.layout_file, .following = Following::nobody, .rules = options.rules};
}

}  // namespace

Recorder::Recorder(const SamplerSettings& settings, const CaptureOptions& options, const DebugSearch& search)
    : settings_(settings),
      modules_(search),
      reader_{for_descriptions(options), Stopping::never, modules_},
      sampler_(settings) {}

std::string Recorder::start_values_of(ProcessId id) const {
  const auto thread = files_.living_thread(id);
  return thread ? files_.read(*thread, "auxv").value_or("") : "";
}

Result<void> Recorder::add(ProcessId id) {
  std::string start_values = start_values_of(id);
  auto target = open_process(id, Stopping::never, modules_);
  if (!target) return tl::unexpected(target.error());
  const auto prepared = prepare(**target, reader_.options.layout_file);
  if (!prepared) return tl::unexpected(prepared.error());
  warnings_.insert(prepared->warnings.begin(), prepared->warnings.end());
  const auto& runtime = prepared->runtime;
  const ProcessStatus status = ProcSystem().process_status(id).value_or(ProcessStatus());
  Process process{.pid = id, .parent = status.parent, .host = Text(status.host), .command = status.command};
  if (runtime) {
    process.python = runtime->release;
    process.free_threaded = runtime->layout.free_threaded;
    process.interpreter_module = Text(base_name(runtime->module.view()));
  }
  living_.try_emplace(id, std::move(process), std::move(start_values), runtime.has_value(),
                      SampleNamer(*std::move(target), runtime));
  sampler_.add(id, runtime);
  return {};
}

void Recorder::retire(ProcessId id) {
  Recorded& recorded = living_.at(id);
  recorded.namer.add(sampler_.take(id));
  sampler_.remove(id);
  Process process = with_profile(recorded);
  living_.erase(id);
  if (process.profile->seconds < shortest_kept_seconds && process.parent != getpid() && !living_.empty())
    return;
  if (process.profile->threads.empty() ||
      (process.profile->seconds < shortest_kept_seconds && files_.living_thread(id)))
    return;
  if (ended_.size() < limits::recorded_ended_processes) {
    ended_.push_back(std::move(process));
  } else {
    warnings_.insert(fmt::format("only the first {} processes that ended are kept", ended_.size()));
  }
}

Result<void> Recorder::start_on(const std::vector<ProcessId>& processes) {
  // This also finds the ranks that only their memory shows to be such.
  auto job = read_local_job(ProcessTable(), processes, reader_, {.samples = 1});
  if (!job) return tl::unexpected(job.error());
  hosts_ = job->hosts;
  for (Process& process : job->processes) {
    const ProcessId id = *process.pid;
    if (const auto added = add(id)) {
      update(living_.at(id), std::move(process));
    } else if (files_.living_thread(id)) {
      unreadable_.insert(id);
      warnings_.insert(in_one_line(added.error()));
    }
  }
  start_ = SteadyClock::now();
  next_description_ = start_ + between_namings;
  next_naming_ = start_ + between_namings;
  sampler_.start();
  return {};
}

void Recorder::start_on_children() {
  follows_own_children_ = true;
  sampler_.start();
  follow_processes();
}

void Recorder::follow_processes() {
  const ProcessTable table;
  std::vector<ProcessId> found = follows_own_children_ ? table.tree(getpid()) : std::vector<ProcessId>();
  for (const auto& [id, recorded] : living_) {
    if (table.has(id)) std::ranges::copy(table.children(id), std::back_inserter(found));
  }
  for (const ProcessId id : found) {
    if (living_.contains(id) || unreadable_.contains(id)) continue;
    const auto added = add(id);
    if (added) next_description_ = std::min(next_description_, SteadyClock::now() + between_namings);
    // One that is in an exec, or ends, is no news.
    if (added || !files_.living_thread(id) || files_.read(id, "auxv")) continue;
    unreadable_.insert(id);
    warnings_.insert(in_one_line(added.error()));
  }
}

void Recorder::update(Recorded& recorded, Process description) const {
  // A rank that is ending has destroyed its groups, and could pass for one of its own workers.
  if (description.process_groups.empty() && !recorded.description.process_groups.empty()) return;
  std::optional<int64_t> completed;
  for (const ProcessGroup& group : description.process_groups) {
    if (!group.completed || *group.completed < 0 || *group.completed > INT32_MAX) continue;
    completed = completed.value_or(0) + *group.completed;
    if (group.enqueued > group.completed)
      recorded.collectives_at_once =
          std::max(recorded.collectives_at_once, *group.enqueued - *group.completed);
  }
  if (completed) {
    recorded.last_count = {description.time.value_or(0), *completed};
    if (!recorded.first_count) recorded.first_count = recorded.last_count;
  }
  recorded.description = std::move(description);
}

void Recorder::describe() {
  std::vector<ProcessId> ids;
  ids.reserve(living_.size());
  for (const auto& [id, recorded] : living_) ids.push_back(id);
  auto job = read_local_job(ProcessTable(), ids, reader_, {.samples = 1});
  if (!job) return;
  hosts_ = job->hosts;
  for (Process& process : job->processes) {
    const auto found = living_.find(*process.pid);
    if (found == living_.end() || process.threads.empty()) continue;
    // It has loaded its interpreter since.
    if (!process.python.empty() && !found->second.has_python) found->second.start_values.clear();
    update(found->second, std::move(process));
  }
}

void Recorder::advance() {
  const Moment now = SteadyClock::now();
  std::vector<ProcessId> changed;
  for (auto& [id, recorded] : living_) {
    recorded.namer.add(sampler_.take(id));
    if (const std::string values = start_values_of(id); values.empty() || values != recorded.start_values)
      changed.push_back(id);
  }
  for (const ProcessId id : changed) {
    retire(id);
    if (add(id)) next_description_ = now;
  }
  // A job changes most as it starts.
  const Duration age = now - start_;
  if (now >= next_search_) {
    follow_processes();
    next_search_ = now + std::min(age / 4, longest_between_searches);
  }
  if (now >= next_description_) {
    describe();
    next_description_ = SteadyClock::now() + std::min(age / 2, longest_between_descriptions);
  }
  if (now >= next_naming_) {
    for (auto& [id, recorded] : living_) recorded.namer.name_samples();
    next_naming_ = SteadyClock::now() + between_namings;
  }
}

// The description was read without a stop, so only the samples give its threads.
Process Recorder::with_profile(Recorded& recorded) {
  recorded.namer.name_samples();
  for (std::string& warning : recorded.namer.take_warnings()) warnings_.insert(std::move(warning));
  const Process& seen = recorded.description;
  Process process{.pid = seen.pid,
                  .parent = seen.parent,
                  .host = seen.host,
                  .rank = seen.rank,
                  .command = seen.command,
                  .python = seen.python,
                  .free_threaded = seen.free_threaded,
                  .interpreter_module = seen.interpreter_module,
                  .threads = recorded.namer.threads(),
                  .time = seconds_since_1970(),
                  .membership = seen.membership,
                  .profile = recorded.namer.take_profile()};
  Profile& profile = *process.profile;
  profile.rate = settings_.rate;
  std::unordered_map<std::optional<ThreadId>, Text> names;
  for (const Thread& thread : seen.threads) names[thread.tid] = thread.name;
  const auto rename = [&](auto& thread) {
    if (names.contains(thread.tid)) thread.name = names[thread.tid];
  };
  std::ranges::for_each(process.threads, rename);
  std::ranges::for_each(profile.threads, rename);
  const auto &first = recorded.first_count, &last = recorded.last_count;
  if (first && last->time > first->time && last->completed >= first->completed) {
    const double per_second =
        static_cast<double>(last->completed - first->completed) / (last->time - first->time);
    const double seconds = std::min(profile.seconds, *process.time - first->time);
    profile.collectives =
        std::llround(std::ceil(per_second * seconds / static_cast<double>(recorded.collectives_at_once)));
  }
  return process;
}

Snapshot Recorder::take() {
  Snapshot snapshot{.hosts = hosts_};
  for (auto& [id, recorded] : living_) {
    recorded.namer.add(sampler_.take(id));
    snapshot.processes.push_back(with_profile(recorded));
  }
  std::ranges::move(std::exchange(ended_, {}), std::back_inserter(snapshot.processes));
  std::ranges::stable_sort(snapshot.processes, {}, [](const Process& process) {
    return std::tuple(!process.rank, process.rank, process.pid);
  });
  snapshot.warnings.assign(warnings_.begin(), warnings_.end());
  return snapshot;
}

}  // namespace unknot
