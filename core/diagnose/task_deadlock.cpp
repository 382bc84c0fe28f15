#include "core/diagnose/task_deadlock.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "core/base/limits.h"
#include "core/wording/frame_words.h"
#include "core/wording/task_words.h"

namespace unknot {
namespace {

// Tasks by their indices.
class AwaitGraph {
 public:
  explicit AwaitGraph(const std::vector<Task>& tasks)
      : tasks_(tasks), awaited_(tasks.size()), stuck_(tasks.size()) {
    std::unordered_map<Address, size_t> indices;
    for (size_t i = 0; i < tasks.size(); ++i) indices[tasks[i].address] = i;
    for (size_t i = 0; i < tasks.size(); ++i) {
      for (const AwaitedTask& other : tasks[i].awaits) {
        if (const auto found = indices.find(other.address); found != indices.end())
          awaited_[i].push_back(found->second);
      }
    }
    find_stuck();
  }

  // Each stuck task awaits another, so following those leads into a cycle.
  std::vector<std::vector<size_t>> cycles() const {
    std::vector<std::vector<size_t>> all;
    std::vector<bool> visited(tasks_.size());
    for (size_t start = 0; start < tasks_.size(); ++start) {
      std::vector<size_t> path;
      size_t task = start;
      for (; stuck_[task] && !visited[task];
           task = *std::ranges::find_if(awaited_[task], [&](size_t i) { return stuck_[i]; })) {
        visited[task] = true;
        path.push_back(task);
      }
      path.erase(path.begin(), std::ranges::find(path, task));
      std::ranges::rotate(path, std::ranges::min_element(path));
      if (!path.empty()) all.push_back(std::move(path));
    }
    return all;
  }

  // gather and TaskGroup give up when one of their tasks fails.
  bool also_awaits_live_work(size_t task) const {
    return tasks_[task].awaits_future ||
           std::ranges::any_of(awaited_[task], [&](size_t i) { return !stuck_[i]; });
  }

 private:
  // Takes all as stuck, then frees each that can go on, and those that this lets go on in turn.
  void find_stuck() {
    std::vector<std::vector<size_t>> awaiters(tasks_.size());
    std::vector<size_t> needed(tasks_.size());  // How many more must finish before it goes on.
    std::vector<size_t> freed;
    for (size_t i = 0; i < tasks_.size(); ++i) {
      const Task& task = tasks_[i];
      for (const size_t other : awaited_[i]) awaiters[other].push_back(i);
      const bool woken_otherwise =
          !task.needs_all && (task.awaits_future || awaited_[i].size() < task.awaits.size());
      stuck_[i] =
          task.state == TaskState::waiting && task.timed != true && !awaited_[i].empty() && !woken_otherwise;
      needed[i] = task.needs_all ? awaited_[i].size() : 1;
      if (!stuck_[i]) freed.push_back(i);
    }
    for (size_t next = 0; next < freed.size(); ++next) {
      for (const size_t awaiter : awaiters[freed[next]]) {
        if (!stuck_[awaiter] || --needed[awaiter] > 0) continue;
        stuck_[awaiter] = false;
        freed.push_back(awaiter);
      }
    }
  }

  const std::vector<Task>& tasks_;
  std::vector<std::vector<size_t>> awaited_;
  std::vector<bool> stuck_;
};

std::string link_words(const Task& task, const Task& next) {
  std::string words =
      fmt::format("Task {} awaits {}{}", task_name(task.name), task_name(next.name), through_words(task));
  if (const Frame* frame = own_frame(task)) {
    words += fmt::format(" in {} ({})", frame_name(*frame), short_location(*frame, {}));
  }
  return words;
}

Finding describe(const std::vector<Task>& tasks, const AwaitGraph& graph, const std::vector<size_t>& cycle) {
  Finding finding{
      .kind = FindingKind::deadlock,
      .certainty = Certainty::proven,
      .summary = cycle.size() == 1 ? "an asyncio task awaits itself"
                                   : fmt::format("{} asyncio tasks await each other", cycle.size()),
      .remedy =
          "One of them must finish without awaiting the next: pass its result on through a queue or a "
          "future.",
      .about_tasks = true,
  };
  for (size_t i = 0; i < std::min(cycle.size(), limits::tasks_named); ++i) {
    finding.evidence.push_back(link_words(tasks[cycle[i]], tasks[cycle[(i + 1) % cycle.size()]]));
  }
  if (cycle.size() > limits::tasks_named) {
    finding.evidence.push_back(
        fmt::format("and {} more, which `unknot tasks` lists", cycle.size() - limits::tasks_named));
  }
  const auto doubt = [&](bool applies, const char* reason) {
    if (!applies) return;
    finding.certainty = Certainty::likely;
    finding.evidence.emplace_back(reason);
  };
  doubt(std::ranges::any_of(cycle, [&](size_t i) { return !tasks[i].timed; }),
        "No timeout is in their frames, but the timers of this kind of event loop cannot be read");
  doubt(std::ranges::any_of(cycle, [&](size_t i) { return graph.also_awaits_live_work(i); }),
        "One of them also awaits work that is not stuck, and may be woken if that fails");
  return finding;
}

}  // namespace

std::vector<Finding> find_task_deadlocks(const Report& report) {
  std::vector<Finding> findings;
  for (size_t index = 0; index < report.snapshot.processes.size(); ++index) {
    const Process& process = report.snapshot.processes[index];
    if (!process.tasks) continue;
    const AwaitGraph graph(*process.tasks);
    auto cycles = graph.cycles();
    const size_t unreported = cycles.size() - std::min(cycles.size(), limits::task_cycles_reported);
    cycles.resize(cycles.size() - unreported);
    for (const std::vector<size_t>& cycle : cycles) {
      Finding& finding = findings.emplace_back(describe(*process.tasks, graph, cycle));
      const std::optional<ThreadId> tid = (*process.tasks)[cycle.front()].tid;
      const auto thread = std::ranges::find(process.threads, tid, &Thread::tid);
      if (tid && thread != process.threads.end()) {
        finding.threads.push_back({index, static_cast<size_t>(thread - process.threads.begin())});
      }
      if (process.rank) finding.ranks.push_back(*process.rank);
    }
    if (unreported > 0)
      findings.back().evidence.push_back("The process has " + counted(unreported, "more such cycle"));
  }
  return findings;
}

std::vector<const Task*> task_cycle_of(const Report& report, const Finding& finding) {
  if (!finding.about_tasks) return {};
  const auto& tasks =
      report.snapshot.processes[finding.threads.empty() ? 0 : finding.threads.front().process].tasks;
  if (!tasks) return {};
  const AwaitGraph graph(*tasks);
  for (const std::vector<size_t>& cycle : graph.cycles()) {
    const Finding own = describe(*tasks, graph, cycle);
    if (own.summary != finding.summary || own.evidence.front() != finding.evidence.front()) continue;
    std::vector<const Task*> members(cycle.size());
    std::ranges::transform(cycle, members.begin(), [&](size_t task) { return &(*tasks)[task]; });
    return members;
  }
  return {};
}

}  // namespace unknot
