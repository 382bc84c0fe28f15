#include "core/diagnose/deadlocks.h"

#include <catch2/catch.hpp>

#include "core/diagnose/analyse.h"
#include "tests/core/built_stacks.h"

namespace unknot {
namespace {

using Catch::Contains;
using Refs = std::vector<ThreadRef>;
using enum WaitKind;

std::vector<Finding> findings_in(const Snapshot& snapshot) {
  static const Rules rules = load_rules({}).value();
  return find_deadlocks(analyse(snapshot, rules));
}

Finding only_finding(const Snapshot& snapshot) {
  const auto findings = findings_in(snapshot);
  REQUIRE(findings.size() == 1);
  return findings.front();
}

Thread waiting(WaitKind kind, std::vector<Releaser> releasers = {}) {
  return {.wait = Wait{.kind = kind, .address = Address(0x1000), .releasers = std::move(releasers)}};
}

Thread waiting(WaitKind kind, ThreadId owner) { return waiting(kind, std::vector<Releaser>{{.tid = owner}}); }

Thread waiting_for_process(WaitKind kind, ProcessId pid) {
  return waiting(kind, std::vector<Releaser>{{.pid = pid}});
}

Thread timed(Thread thread) {
  thread.wait->timed = true;
  return thread;
}

// Process 100 and its child 200.
Snapshot family(std::vector<Thread> parent, std::vector<Thread> offspring) {
  Snapshot snapshot = snapshot_of(std::move(parent));
  for (size_t i = 0; i < offspring.size(); ++i) offspring[i].tid = 200 + static_cast<ThreadId>(i);
  snapshot.processes.push_back({.pid = 200, .threads = std::move(offspring)});
  return snapshot;
}

TEST_CASE("a cycle of mixed kinds is a deadlock, and those behind it are listed apart") {
  const Finding finding = only_finding(snapshot_of(
      {waiting(join, 101), waiting(mutex, 103), waiting(gil, 101), waiting(python_rlock, 102), {}}));
  CHECK(finding.kind == FindingKind::deadlock);
  CHECK(finding.certainty == Certainty::proven);
  CHECK(finding.summary == "3 threads wait for each other");
  CHECK(finding.threads == Refs{{0, 1}, {0, 3}, {0, 2}});
  CHECK(finding.evidence.front() == "Thread 101 waits for mutex 0x1000, held by thread 103");
  CHECK(finding.evidence.back() == "Queued behind: Thread 100");
}

TEST_CASE("a thread can deadlock alone, and each cycle is a finding") {
  const auto findings =
      findings_in(snapshot_of({waiting(gil, 100), waiting(mutex, 102), waiting(mutex, 101)}));
  REQUIRE(findings.size() == 2);
  CHECK(findings[0].summary == "a thread waits for the GIL, which it holds itself");
  CHECK(findings[1].threads == Refs{{0, 1}, {0, 2}});
}

TEST_CASE("contention, timeouts, unknown owners and waits without an owner are no deadlock") {
  CHECK(findings_in(snapshot_of({waiting(mutex, 101), {}, waiting(gil, 101)})).empty());
  CHECK(findings_in(snapshot_of({waiting(mutex, 101), timed(waiting(mutex, 100))})).empty());
  CHECK(findings_in(snapshot_of({waiting(mutex, 999)})).empty());
  CHECK(findings_in(snapshot_of({waiting(join, 101), waiting(event), waiting(python_lock)})).empty());
  CHECK(findings_in(snapshot_of({waiting_for_process(pipe_read, 100)})).empty());
}

TEST_CASE("an inferred owner makes a deadlock likely, and says from what") {
  const Releaser inferred{.tid = 101, .certainty = Certainty::likely, .basis = "it is inside `with`"};
  const Finding finding = only_finding(snapshot_of({waiting(python_lock, {inferred}), waiting(mutex, 100)}));
  CHECK(finding.certainty == Certainty::likely);
  CHECK(finding.evidence.back() == "Inferred: it is inside `with`");
}

TEST_CASE("one of several releasers is enough, unless all are needed") {
  Snapshot snapshot = snapshot_of({waiting(rwlock, {{.tid = 101}, {.tid = 102}}), waiting(mutex, 100), {}});
  CHECK(findings_in(snapshot).empty());
  snapshot.processes[0].threads[0].wait->needs_all = true;
  CHECK(only_finding(snapshot).threads == Refs{{0, 0}, {0, 1}});
}

TEST_CASE("a process is stuck only if every thread that could act is") {
  const Thread waits = waiting_for_process(child, 200);
  const Thread writes = waiting_for_process(pipe_write, 100);
  const Finding finding = only_finding(family({waits}, {writes}));
  CHECK(finding.summary == "2 processes wait for each other");
  CHECK(finding.certainty == Certainty::proven);
  CHECK_THAT(finding.remedy, Contains("communicate()"));
  CHECK(findings_in(family({waits, {}}, {writes})).empty());
  CHECK(findings_in(family({waits, timed(waiting(event))}, {writes})).empty());
  CHECK(only_finding(family({waits, waiting(event)}, {writes})).certainty == Certainty::likely);

  Snapshot partial = family({waits}, {writes});
  partial.processes[0].all_threads = false;
  CHECK(findings_in(partial).empty());
  Snapshot apart = family({waits}, {writes});
  apart.processes[1].host = Text("elsewhere");
  CHECK(findings_in(apart).empty());
}

TEST_CASE("a parent queues behind its child's own deadlock") {
  const Finding finding =
      only_finding(family({waiting_for_process(child, 200)}, {waiting(mutex, 201), waiting(mutex, 200)}));
  CHECK(finding.threads == Refs{{1, 0}, {1, 1}});
  CHECK_THAT(finding.evidence.back(), Contains("Queued behind: Thread 100"));
}

TEST_CASE("blocking with the GIL is a likely deadlock if only the GIL's waiters could end it") {
  const Finding finding = only_finding(snapshot_of({waiting(condition), waiting(gil, 100), waiting(queue)}));
  CHECK(finding.certainty == Certainty::likely);
  CHECK(finding.threads == Refs{{0, 0}, {0, 1}});
  CHECK(findings_in(snapshot_of({waiting(condition), waiting(gil, 100), {}})).empty());
  CHECK(findings_in(snapshot_of({waiting(condition), waiting(gil, 100), timed(waiting(WaitKind::sleep))}))
            .empty());
  CHECK(findings_in(snapshot_of({timed(waiting(condition)), waiting(gil, 100)})).empty());
  CHECK(findings_in(snapshot_of({waiting(socket), waiting(gil, 100)})).empty());
}

TEST_CASE("the waiters of a lock whose owner is gone make one finding") {
  const Thread waiter = waiting(mutex, {{.tid = 7, .presence = Presence::exited}});
  const Finding finding = only_finding(snapshot_of({waiting(join, 101), waiter, waiter}));
  CHECK(finding.kind == FindingKind::abandoned_lock);
  CHECK(finding.summary == "2 threads wait for mutex 0x1000, whose owner has exited");
  CHECK(finding.threads == Refs{{0, 1}, {0, 2}});
  CHECK(findings_in(snapshot_of({timed(waiter)})).empty());
}

TEST_CASE("workers that inherited one lock make one finding, unless their parents differ") {
  Snapshot workers = snapshot_of({waiting(mutex, {{.tid = 7, .presence = Presence::left_by_fork}})});
  workers.processes.push_back(workers.processes.front());
  workers.processes[1].pid = 200;
  workers.processes[0].parent = workers.processes[1].parent = 50;
  CHECK(only_finding(workers).threads == Refs{{0, 0}, {1, 0}});
  workers.processes[1].parent = 60;
  CHECK(findings_in(workers).size() == 2);
}

TEST_CASE("a cycle of a hundred thousand threads is found") {
  constexpr ThreadId count = 100'000;
  std::vector<Thread> threads;
  threads.reserve(count);
  for (ThreadId i = 0; i < count; ++i) threads.push_back(waiting(mutex, 100 + (i + 1) % count));
  const Finding finding = only_finding(snapshot_of(std::move(threads)));
  CHECK(finding.threads.size() == count);
}

Thread under_python(std::initializer_list<std::string_view> calls) {
  std::vector<Frame> frames;
  for (const std::string_view call : calls) frames.push_back(native(call, ""));
  frames.push_back(native("_PyEval_EvalFrameDefault", ""));
  return thread_with(std::move(frames));
}

Snapshot pasted(std::vector<Thread> threads, bool all_threads = true) {
  Snapshot snapshot = snapshot_of(std::move(threads));
  snapshot.processes[0].origin = Origin::text;
  snapshot.processes[0].all_threads = all_threads;
  return snapshot;
}

TEST_CASE("in a text, the GIL's holder is found by elimination") {
  const Thread asks = under_python({"pthread_cond_timedwait", "take_gil", "PyGILState_Ensure", "notify"});
  const Thread retakes = under_python({"pthread_cond_timedwait", "take_gil", "PyEval_RestoreThread"});
  const Thread released = under_python({"sem_wait", "PyThread_acquire_lock_timed", "acquire_timed"});
  const Thread locks = under_python({"pthread_mutex_lock", "Cache::flush"});
  const Thread computes = under_python({"multiply"});

  const Finding alone = only_finding(pasted({released, asks}));
  CHECK(alone.certainty == Certainty::likely);
  CHECK(alone.threads == Refs{{0, 1}});
  CHECK(only_finding(pasted({locks, asks, released})).threads == Refs{{0, 0}, {0, 1}});

  CHECK(findings_in(pasted({released, asks}, false)).empty());
  CHECK(findings_in(pasted({released, retakes})).empty());
  CHECK(findings_in(pasted({computes, asks})).empty());
  CHECK(findings_in(pasted({locks, computes, asks})).empty());
  CHECK(findings_in(pasted({locks, released})).empty());
  CHECK(findings_in(pasted({under_python({"pthread_cond_wait", "drop_gil"}), asks})).empty());
  CHECK(findings_in(pasted({under_python({"pthread_cond_timedwait", "Pool::wait"}), asks})).empty());
}

TEST_CASE("a thread that crashed in take_gil does not wait") {
  Snapshot snapshot = pasted({under_python({"take_gil", "PyGILState_Ensure", "notify"})});
  CHECK(findings_in(snapshot).size() == 1);
  snapshot.processes[0].signal = Signal{.name = Text("SIGSEGV")};
  CHECK(findings_in(snapshot).empty());
}

}  // namespace
}  // namespace unknot
