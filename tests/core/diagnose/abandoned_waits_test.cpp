// A forked child whose only other thread is an idle worker.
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

}  // namespace
}  // namespace unknot
