// Tasks, futures, pools and unstopped processes on the wait graph, from hand-built facts.
#include <catch2/catch.hpp>

#include "core/diagnose/analyse.h"
#include "tests/core/built_stacks.h"

namespace unknot {
namespace {

using Catch::Contains;

constexpr Address first_lock(0x100), second_lock(0x200), future_address(0x300), pool(0x400);

Finding main_finding_of(const Snapshot& snapshot) {
  return analyse(snapshot, default_rules()).findings.at(0);
}

bool has_fault(const Snapshot& snapshot) { return main_finding_of(snapshot).is_fault(); }

Thread blocked(Wait wait) { return {.kernel = KernelState{.state = 'S'}, .wait = std::move(wait)}; }

Thread idle_loop() { return blocked({.kind = WaitKind::poll}); }

Task task_at(uint64_t address) {
  return {.address = Address(address), .name = std::to_string(address), .tid = 100, .timed = false};
}

Task between_locks(uint64_t address, Address held, Address wanted) {
  Task task = task_at(address);
  task.awaits_future = true;
  task.lock = {.address = wanted, .type = Text("Lock"), .permits = 1};
  task.holds = {held};
  return task;
}

Snapshot with_tasks(std::vector<Thread> threads, std::vector<Task> tasks) {
  Snapshot snapshot = snapshot_of(std::move(threads));
  snapshot.processes[0].tasks = std::move(tasks);
  return snapshot;
}

TEST_CASE("tasks that hold each other's locks are a deadlock, unless something can part them") {
  Snapshot snapshot = with_tasks({idle_loop()}, {between_locks(1, first_lock, second_lock),
                                                 between_locks(2, second_lock, first_lock), task_at(3)});
  Process& process = snapshot.processes[0];
  std::vector<Task>& tasks = *process.tasks;
  CHECK(main_finding_of(snapshot).summary == "2 asyncio tasks wait for each other");
  CHECK(main_finding_of(snapshot).edges.size() == 4);
  SECTION("a timeout") { tasks[0].timed = true; }
  SECTION("a timeout around both") {
    tasks[2].awaits = {{Address(1)}, {Address(2)}};
    tasks[2].timed = true;
  }
  SECTION("another holder of a semaphore") {
    tasks[2].holds = {first_lock};
    tasks[1].lock->permits = 2;
  }
  SECTION("a permit whose holder does not show") { tasks[1].lock->permits = 2; }
  SECTION("a task that releases it") { tasks[2].may_release = {first_lock}; }
  SECTION("a later sample in which one has moved") {
    process.samples.push_back({.threads = {{100}}, .moved_tasks = {Address(2)}});
  }
  SECTION("a loop that ran while it was read") { process.unstopped = process.threads[0].torn = true; }
  CHECK_FALSE(has_fault(snapshot));
}

TEST_CASE("a loop's thread that works on other tasks does not clear those that are stuck") {
  Snapshot snapshot = with_tasks({idle_loop()}, {between_locks(1, first_lock, first_lock)});
  snapshot.processes[0].samples.push_back({.threads = {{.tid = 100, .frames = 5}}});
  CHECK_THAT(main_finding_of(snapshot).summary, Contains("which it holds itself"));
}

TEST_CASE("a thread that waits for a task of its own loop is a deadlock, and of another's is none") {
  const ThreadId loop = GENERATE(100, 101);
  Snapshot snapshot = with_tasks(
      {blocked({.kind = WaitKind::future, .futures = {future_address}}), idle_loop()}, {task_at(1)});
  snapshot.processes[0].tasks->front().tid = loop;
  snapshot.processes[0].futures = {
      {.address = future_address, .state = FutureState::chained, .task = Address(1)}};
  CHECK(has_fault(snapshot) == (loop == 100));
}

TEST_CASE("a wait for several futures is stuck behind one of them only if it needs all") {
  const bool needs_all = GENERATE(true, false);
  Snapshot snapshot = snapshot_of({blocked({.kind = WaitKind::future,
                                            .futures = {future_address, future_address + 8},
                                            .needs_all_futures = needs_all}),
                                   blocked({.kind = WaitKind::mutex, .releasers = {{.tid = 100}}}),
                                   {}});
  snapshot.processes[0].futures = {{.address = future_address, .tid = 101},
                                   {.address = future_address + 8, .tid = 102}};
  CHECK(has_fault(snapshot) == needs_all);
}

TEST_CASE("the worker that a parent waits for comes first, with the way to it") {
  Snapshot snapshot = snapshot_of({blocked({.kind = WaitKind::future, .pool = pool})});
  snapshot.processes[0].pools = {{pool, Text("Pool"), {}, {200}}};
  Thread worker = blocked({.kind = WaitKind::file, .name = Text("/data/shard")});
  worker.tid = 200;
  snapshot.processes.push_back({.pid = 200, .threads = {worker}});
  const Finding finding = main_finding_of(snapshot);
  CHECK(finding.threads == std::vector<ThreadRef>{{1, 0}});
  CHECK_THAT(finding.summary, Contains("pool worker 200 waits for file /data/shard"));
  CHECK(finding.edges.size() == 2);
}

TEST_CASE("without a stop, a cycle is only likely, and only if none of its threads ran") {
  Snapshot snapshot = snapshot_of({blocked({.kind = WaitKind::mutex, .releasers = {{.tid = 101}}}),
                                   blocked({.kind = WaitKind::mutex, .releasers = {{.tid = 100}}})});
  CHECK(main_finding_of(snapshot).certainty == Certainty::proven);
  snapshot.processes[0].unstopped = true;
  const Finding finding = main_finding_of(snapshot);
  CHECK(finding.kind == FindingKind::deadlock);
  CHECK(finding.certainty == Certainty::likely);
  CHECK(finding.assumptions.at(0).kind == AssumptionKind::not_stopped);
  snapshot.processes[0].threads[1].torn = true;
  CHECK_FALSE(has_fault(snapshot));
}

TEST_CASE("without a stop, an owner has gone only if no thread at all ran") {
  Snapshot snapshot =
      snapshot_of({blocked({.kind = WaitKind::python_rlock, .releasers = {{.presence = Presence::exited}}}),
                   idle_loop()});
  snapshot.processes[0].unstopped = true;
  CHECK(main_finding_of(snapshot).kind == FindingKind::abandoned_lock);
  snapshot.processes[0].threads[1].torn = true;
  CHECK_FALSE(has_fault(snapshot));
}

TEST_CASE("a lock without a known owner leaves the verdict open, and a server's wait does not") {
  CHECK(
      main_finding_of(snapshot_of({blocked({.kind = WaitKind::python_lock}), idle_loop()})).is_inconclusive);
  CHECK_FALSE(
      main_finding_of(snapshot_of({blocked({.kind = WaitKind::event}), idle_loop()})).is_inconclusive);
  CHECK(main_finding_of(snapshot_of({blocked({.kind = WaitKind::event})})).is_inconclusive);
}

}  // namespace
}  // namespace unknot
