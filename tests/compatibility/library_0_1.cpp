// A program on the parts of release 0.1's library that have since moved. It reads saved reports. Only add to
// it.
#include <iostream>

#include "core/base/limits.h"
#include "core/capture/locks/function_text.h"
#include "core/diagnose/analyse.h"
#include "core/diagnose/knots.h"
#include "core/diagnose/task_deadlock.h"
#include "core/diagnose/wait_graph.h"
#include "core/snapshot/json.h"

int main() {
  using namespace unknot;
  const Snapshot snapshot = read_snapshot_json(std::cin).value();
  const Rules rules = load_rules({}).value();
  for (const StuckThreads& stuck : find_stuck_threads(read_threads(snapshot, rules)))
    std::cout << stuck.members.size() << " stuck threads\n";
  const Report report = analyse(snapshot, rules);
  for (const Finding& finding : find_task_deadlocks(report))
    std::cout << task_cycle_of(report, finding).size() << " stuck tasks\n";
  std::cout << find_knots({{{1}, 1}, {{0}, 1}, {{0}, 1}}).at(0).queued.size() << " queued\n";
  const std::vector<CodeLine> body{{1, 4, "lock.acquire()"}, {2, 4, "work()"}, {3, 4, "lock.release()"}};
  std::cout << open_acquisitions(body, 2).at(0).lock << ' ' << limits::threads << ' ' << limits::remote_hosts
            << '\n';
}
