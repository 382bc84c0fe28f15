// Who is named as the owner of a plain Lock, from the facts in a snapshot.
#include "core/diagnose/lock_owners.h"

#include <catch2/catch.hpp>

#include "core/diagnose/analyse.h"
#include "tests/core/built_stacks.h"

namespace unknot {
namespace {

using enum LockRelation;

const Address lock_address(0x1000);

// Thread 100 waits for the lock. Threads 101 and later sleep.
Snapshot waiting_for_lock(std::vector<LockUse> uses, size_t sleepers = 2) {
  std::vector<Thread> threads(1 + sleepers, thread_with({python("work")}));
  for (Thread& thread : threads) thread.wait = Wait{.kind = WaitKind::sleep, .timed = true};
  threads[0].wait = Wait{.kind = WaitKind::python_lock, .address = lock_address, .enters_with = true};
  Snapshot snapshot = snapshot_of(std::move(threads));
  snapshot.processes[0].plain_locks = {{lock_address, std::move(uses)}};
  return snapshot;
}

std::optional<Releaser> owner_in(const Snapshot& snapshot) {
  const Report report = analyse(snapshot, default_rules());
  const auto& releasers = report.wait({0, 0})->releasers;
  return releasers.empty() ? std::nullopt : std::optional(releasers.front());
}

TEST_CASE("the one thread that claims a Lock is its likely owner") {
  const auto owner = owner_in(waiting_for_lock({{GENERATE(inside_with, between_calls), 101}}));
  REQUIRE(owner);
  CHECK(owner->tid == 101);
  CHECK(owner->certainty == Certainty::likely);
}

TEST_CASE("a Lock that may have changed hands has no owner") {
  CHECK(!owner_in(waiting_for_lock({{inside_with, 101}, {between_calls, 102}})));
  CHECK(!owner_in(waiting_for_lock({{inside_with, 101}, {may_release, 102}})));
  CHECK(!owner_in(waiting_for_lock({{.tid = 101, .may_have_let_go = true}})));
  CHECK(!owner_in(waiting_for_lock({{.relation = between_calls, .tid = 100, .waits_for_it = true}})));
  CHECK(owner_in(waiting_for_lock({{.tid = 101, .may_have_let_go = true}, {inside_with, 102}})).value().tid ==
        102);
}

TEST_CASE("a Lock is abandoned only if no thread can go on to release it") {
  CHECK(owner_in(waiting_for_lock({}, 0)).value().presence == Presence::exited);
  CHECK(!owner_in(waiting_for_lock({{may_have_acquired, 100}}, 0)));

  Snapshot snapshot = waiting_for_lock({}, 1);
  Process& process = snapshot.processes[0];
  CHECK(!owner_in(snapshot));
  process.threads[1].actions = CodeActions{{{Text("time.sleep")}}};
  REQUIRE(owner_in(snapshot));

  SECTION("a thread calls something unknown") {
    process.threads[1].actions->calls.push_back({Text("app.sleep")});
  }
  SECTION("a thread ran while it was read") { process.threads[1].torn = true; }
  SECTION("frames are missing") { process.plain_locks[0].all_frames_read = false; }
  SECTION("the waiter has been woken") { process.threads[0].wait->woken = true; }
  SECTION("it may be a signal") { process.threads[0].wait->enters_with = false; }
  CHECK(!owner_in(snapshot));
}

TEST_CASE("a forked worker does not hold what the frames of its parent took") {
  Snapshot snapshot = waiting_for_lock({{.tid = 100, .waits_for_it = true, .inherited = true}});
  snapshot.processes[0].forked = true;
  CHECK(owner_in(snapshot).value().presence == Presence::left_by_fork);
}

TEST_CASE("a saved owner is judged again if the facts are there, and kept if they are not") {
  Snapshot snapshot = waiting_for_lock({{inside_with, 101}});
  snapshot.processes[0].threads[0].wait->releasers = {{.tid = 102}};
  CHECK(owner_in(snapshot).value().tid == 101);
  snapshot.processes[0].plain_locks.clear();
  CHECK(owner_in(snapshot).value().tid == 102);
}

TEST_CASE("the name that 0.1 gave a sleep still marks a heartbeat") {
  Snapshot snapshot = waiting_for_lock({}, 2);
  snapshot.processes[0].threads[1].wait->name = Text("heartbeat");
  const Report report = analyse(snapshot, default_rules());
  CHECK(report.reading({0, 1}).heartbeat);
  CHECK(!report.reading({0, 2}).heartbeat);
}

}  // namespace
}  // namespace unknot
