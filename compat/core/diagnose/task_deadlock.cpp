#include "core/diagnose/task_deadlock.h"

#include "core/diagnose/deadlocks.h"
#include "core/diagnose/graph/builders.h"

namespace unknot {

std::vector<Finding> find_task_deadlocks(const Report& report) {
  std::vector<Finding> findings = find_deadlocks(report);
  std::erase_if(findings, [](const Finding& finding) { return !finding.about_tasks; });
  return findings;
}

std::vector<const Task*> task_cycle_of(const Report& report, const Finding& finding) {
  const WaitGraph graph = build_wait_graph(report);
  std::vector<const Task*> cycle;
  for (const WaitEdge& edge : finding.edges) {
    if (graph[edge.from].kind != ActorKind::task) continue;
    const Task* task = &report.task(graph[edge.from]);
    if (cycle.empty() || cycle.back() != task) cycle.push_back(task);
  }
  return cycle;
}

}  // namespace unknot
