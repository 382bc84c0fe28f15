// Waits that look abandoned, but for a thread that has just been woken.
#include <catch2/catch.hpp>

#include "core/diagnose/analyse.h"
#include "tests/core/built_stacks.h"

namespace unknot {
namespace {

TEST_CASE("work on its way between a forked child's threads is no abandoned wait") {
  Snapshot snapshot =
      snapshot_of({thread_with({native("pthread_cond_wait"), native("run_job"), python("train")}),
                   thread_with({native("pthread_cond_wait"), native("torch::autograd::ReadyQueue::pop"),
                                native("torch::autograd::Engine::thread_init")})});
  Process& child = snapshot.processes[0];
  child.forked = child.had_threads = true;
  for (Thread& thread : child.threads) thread.wait = Wait{.kind = WaitKind::condition};
  const auto kind = [&] { return analyse(snapshot, default_rules()).findings.at(0).kind; };
  REQUIRE(kind() == FindingKind::abandoned_lock);

  child.threads[GENERATE(0U, 1U)].wait->woken = true;
  CHECK(kind() == FindingKind::blocked);
}

TEST_CASE("a join that has just been woken misses no task_done") {
  Snapshot snapshot = snapshot_of({thread_with({native("sem_wait"), python("produce")}),
                                   thread_with({native("sem_wait"), python("consume")})});
  std::vector<Thread>& threads = snapshot.processes[0].threads;
  threads[0].wait = Wait{.kind = WaitKind::queue, .queue = QueueState{QueueOperation::join, 0, 4}};
  threads[1].wait = Wait{.kind = WaitKind::queue, .queue = QueueState{QueueOperation::get}};
  const auto kind = [&] { return analyse(snapshot, default_rules()).findings.at(0).kind; };
  REQUIRE(kind() == FindingKind::abandoned_lock);

  threads[GENERATE(0U, 1U)].wait->woken = true;
  CHECK(kind() == FindingKind::blocked);
}

}  // namespace
}  // namespace unknot
