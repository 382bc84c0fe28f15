#include "core/commands/sampling.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <numeric>
#include <thread>
#include <unordered_map>

#include "core/base/clock.h"
#include "core/commands/limits.h"
#include "core/diagnose/analyse.h"
#include "core/diagnose/job/job_findings.h"
#include "core/job/counters.h"
#include "core/reading/frame_place.h"

namespace unknot {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr int usual_samples = 5;
constexpr double usual_interval = 0.2;
constexpr int patient_samples = 4;  // Each after twice the time, which makes 6.8 s in all.

// An eval loop's place is told by the Python frames that it runs.
bool same_place(const Frame& a, const Frame& b) {
  if (a.eval_loop && b.eval_loop) return true;
  return FramePlace(a) == FramePlace(b) && a.module_offset == b.module_offset;
}

bool same_function(const Frame& a, const Frame& b) {
  return !a.function.empty() && a.function == b.function && a.module == b.module && a.qualname == b.qualname;
}

bool same_wait(const std::optional<Wait>& a, const std::optional<Wait>& b) {
  if (!a || !b) return !a && !b;
  const auto who = [](const Releaser& releaser) { return std::pair(releaser.pid, releaser.tid); };
  return a->kind == b->kind && a->address == b->address && a->futures == b->futures &&
         std::ranges::equal(a->releasers, b->releasers, {}, who, who);
}

std::vector<Address> moved_tasks(const Process& first, const Process& later) {
  if (!first.tasks || !later.tasks) return {};
  std::unordered_map<Address, const Task*> again;
  for (const Task& task : *later.tasks) again[task.address] = &task;
  std::vector<Address> moved;
  for (const Task& task : *first.tasks) {
    if (task.awaits.empty() && task.futures.empty() && !task.lock) continue;
    const Task* now = again[task.address];
    const bool stays = now != nullptr && now->state == task.state && now->futures == task.futures &&
                       now->lock == task.lock &&
                       std::ranges::equal(task.stack.frames(), now->stack.frames(), same_place);
    if (!stays) moved.push_back(task.address);
  }
  std::ranges::sort(moved);
  return moved;
}

ThreadSample sample_thread(const Thread* first, const Thread& later) {
  const auto frames = later.stack.frames();
  ThreadSample sample{.tid = *later.tid, .frames = static_cast<int>(frames.size())};
  if (later.kernel) {
    sample.state = later.kernel->state;
    sample.cpu_seconds = later.kernel->cpu_seconds;
  }
  if (first == nullptr) return sample;
  const auto before = first->stack.frames();
  const auto [was, is] =
      std::mismatch(before.rbegin(), before.rend(), frames.rbegin(), frames.rend(), same_place);
  sample.same_places = static_cast<int>(is - frames.rbegin());
  const bool in_same_call = was != before.rend() && is != frames.rend() && same_function(*was, *is);
  sample.same_calls = sample.same_places + (in_same_call ? 1 : 0);
  sample.same_wait = same_wait(first->wait, later.wait);
  return sample;
}

void compare_groups(std::span<const ProcessGroup> first, std::span<const ProcessGroup> later,
                    Sample& sample) {
  const auto before = hash_of_ended_works(first), now = hash_of_ended_works(later);
  if (before && now) sample.works_ended = now != before;
  for (size_t i = 0; sample.works_ended == true && first.size() == later.size() && i < first.size(); ++i) {
    if (hash_of_ended_works(first.subspan(i, 1)) == hash_of_ended_works(later.subspan(i, 1)))
      sample.still_groups.push_back(static_cast<int>(i));
  }
}

Sample sample_process(const Process& first, const Process& later) {
  std::unordered_map<ThreadId, const Thread*> before;
  for (const Thread& thread : first.threads) {
    if (thread.tid) before[*thread.tid] = &thread;
  }
  Sample sample{
      .time = later.time.value_or(0),
      .collectives = sum_of_counters(later),
      .moved_tasks = moved_tasks(first, later),
      .main_thread_sleeps = later.main_thread_sleeps,
      .python_ran = first.python_state && later.python_state && first.python_state != later.python_state};
  compare_groups(first.process_groups, later.process_groups, sample);
  for (const Thread& thread : later.threads) {
    if (thread.tid) sample.threads.push_back(sample_thread(before[*thread.tid], thread));
  }
  std::ranges::sort(sample.threads, {}, &ThreadSample::tid);
  return sample;
}

// A process that is missing has exited, or is no longer waited for.
void add_samples(Snapshot& first, const Snapshot& later) {
  const double now = seconds_since_1970();
  std::unordered_map<std::optional<ProcessId>, const Process*> by_pid;
  for (const Process& process : later.processes) by_pid[process.pid] = &process;
  for (Process& process : first.processes) {
    const Process* again = by_pid[process.pid];
    process.samples.push_back(again != nullptr ? sample_process(process, *again) : Sample{.time = now});
  }
}

Snapshot joined(std::vector<SampledTarget> targets) {
  Snapshot all;
  for (SampledTarget& target : targets) append(all, std::move(target.first));
  return all;
}

bool proves_fault(const Report& report) {
  return std::ranges::any_of(report.findings, [](const Finding& finding) {
    return finding.is_fault() && finding.certainty == Certainty::proven;
  });
}

// One slow step of a job looks like a hang, for as long as it takes.
bool needs_patience(const Snapshot& snapshot, const Rules& rules) {
  if (std::ranges::none_of(snapshot.processes,
                           [](const Process& process) { return process.rank.has_value(); }))
    return false;
  const Report report = analyse(snapshot, rules);
  return job_stands_still(report) && !proves_fault(report);
}

// The pause before each sample after the first. Without --samples, the later ones are taken only if needed.
std::vector<Seconds> pauses_of(const SamplingPlan& plan) {
  std::vector<Seconds> pauses(plan.samples.value_or(usual_samples + patient_samples) - 1,
                              Seconds(plan.interval.value_or(usual_interval)));
  if (plan.samples || plan.interval) return pauses;
  for (size_t i = usual_samples - 1; i < pauses.size(); ++i) pauses[i] = 2 * pauses[i - 1];
  return pauses;
}

// Gives what this round saw, in full.
Snapshot take_round(std::vector<SampledTarget>& targets) {
  Snapshot round;
  for (SampledTarget& target : targets) {
    if (!target.look_again) {
      append(round, target.first);
      continue;
    }
    auto later = target.look_again();
    if (!later) {
      target.first.warnings.push_back("sampling ended early: " + later.error().cause);
      target.look_again = nullptr;
      later = Snapshot();
    }
    add_samples(target.first, *later);
    append(round, *std::move(later));
  }
  return round;
}

}  // namespace

Result<void> check_plan(const SamplingPlan& plan) {
  if (plan.samples && (*plan.samples < 1 || *plan.samples > limits::samples))
    return fail_usage(fmt::format("--samples takes a number from 1 to {}", limits::samples));
  if (plan.interval && !(*plan.interval >= 0 && *plan.interval <= limits::sample_interval_seconds))
    return fail_usage(fmt::format("--interval takes from 0 to {} seconds", limits::sample_interval_seconds));
  return {};
}

double longest_seconds(const SamplingPlan& plan) {
  const std::vector<Seconds> pauses = pauses_of(plan);
  return std::reduce(pauses.begin(), pauses.end()).count();
}

Snapshot take_samples(std::vector<SampledTarget> targets, const SamplingPlan& plan) {
  return take_samples(std::move(targets), plan, default_rules());
}

Snapshot take_samples(std::vector<SampledTarget> targets, const SamplingPlan& plan, const Rules& rules) {
  const auto can_change = [&] {
    return std::ranges::any_of(targets, [](const SampledTarget& target) { return bool(target.look_again); });
  };
  const auto settles = [&](const Snapshot& snapshot) {
    return !plan.samples && proves_fault(analyse(snapshot, rules));
  };
  auto round_start = Clock::now();
  if (!can_change() || plan.samples == 1 || settles(joined(targets))) return joined(std::move(targets));
  int taken = 1;
  for (const Seconds pause : pauses_of(plan)) {
    const bool is_optional = !plan.samples && taken++ >= usual_samples;
    if (!can_change() || (is_optional && !needs_patience(joined(targets), rules))) break;
    std::this_thread::sleep_until(round_start + pause);
    round_start = Clock::now();
    if (Snapshot round = take_round(targets); settles(round)) return round;
  }
  return joined(std::move(targets));
}

}  // namespace unknot
