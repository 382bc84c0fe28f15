// Profiles that are built by hand, and the ranks that they show to be slow.
#include <catch2/catch.hpp>

#include "core/diagnose/analyse.h"
#include "core/snapshot/limits.h"
#include "core/snapshot/profile_builder.h"
#include "tests/core/built_stacks.h"

namespace unknot {
namespace {

struct RecordedRank {
  int64_t waiting = 0;  // Samples, of `rounds`.
  int64_t sleeps = 0;
};

Snapshot recorded_job(const std::vector<RecordedRank>& ranks, int64_t rounds = 1000) {
  const Frame train = python("train");
  const std::vector<Frame> waiting{
      python("all_reduce", "/site-packages/torch/distributed/distributed_c10d.py"), train};
  Snapshot snapshot;
  for (const RecordedRank& rank : ranks) {
    ProfileBuilder builder;
    const int64_t usual_work = std::min(rounds - rank.waiting, rounds / 5);
    ProfileCount& count = builder.count_of(1, waiting, {.wait = WaitKind::futex});
    count.samples = rank.waiting;
    count.sleeps = rank.sleeps;
    builder.count_of(1, std::vector{python("forward"), train}, {.running = true}).samples = usual_work;
    builder.count_of(1, std::vector{python("resize"), train}, {.running = true}).samples =
        rounds - rank.waiting - usual_work;
    Profile profile = builder.profile();
    profile.seconds = static_cast<double>(rounds) / 100;
    profile.rounds = rounds;
    profile.collectives = 100;
    snapshot.processes.push_back(
        {.pid = 1, .rank = static_cast<int>(snapshot.processes.size()), .profile = profile});
  }
  return snapshot;
}

Finding finding_of_recording(const Snapshot& snapshot) {
  return analyse(snapshot, default_rules()).findings.front();
}

TEST_CASE("threads that each live for a moment count together") {
  ProfileBuilder builder;
  builder.count_of(1, std::vector{python("start_all")}, {.running = true}).samples = 100;
  builder.count_of(1, std::vector{python("start_all")}, {.wait = WaitKind::join}).samples = 900;
  for (ThreadId tid = 2; tid < 302; ++tid)
    builder.count_of(tid, std::vector{python("resize")}, {.running = true}).samples = 3;
  Profile profile = builder.profile();
  profile.seconds = 10;
  profile.rounds = 1000;
  const Snapshot snapshot{{{.pid = 1, .profile = profile}}};
  CHECK(finding_of_recording(snapshot).summary.find("47% in resize") != std::string::npos);
}

TEST_CASE("the ranks that wait far less than the others are slow, which is no fault") {
  const Finding finding = finding_of_recording(recorded_job({{800, 100}, {50, 50}, {800, 100}, {50, 50}}));
  CHECK(finding.kind == FindingKind::slow_rank);
  CHECK(!finding.is_fault());
  CHECK(finding.summary ==
        "ranks 1, 3 are always late, which costs ranks 0, 2 75% of their time; they take longer in resize "
        "(train.py:1)");
}

TEST_CASE("a few long waits among many collectives mean that a rank is late now and then") {
  CHECK_THAT(finding_of_recording(recorded_job({{800, 10}, {50, 50}})).summary,
             Catch::Contains("late now and then"));
}

TEST_CASE("no rank is slow by a small difference, by a few samples, or because another is fast") {
  CHECK(finding_of_recording(recorded_job({{300, 100}, {230, 100}})).kind == FindingKind::busy);
  CHECK(finding_of_recording(recorded_job({{5, 5}, {1, 1}}, 10)).kind == FindingKind::busy);
  CHECK(finding_of_recording(recorded_job({{50, 50}, {50, 50}, {800, 100}})).kind == FindingKind::busy);
}

TEST_CASE("a profile grows only with new stacks, and a very deep one keeps both its ends") {
  std::vector<Frame> frames(3 * limits::profile_depth, python("descend"));
  frames.front() = native("leaf");
  frames.back() = python("main");
  ProfileBuilder builder;
  for (uint64_t offset = 0; offset < 3; ++offset) {
    frames.front().module_offset = offset;
    ++builder.count_of(1, frames, {}).samples;
  }
  const Profile profile = builder.profile();
  REQUIRE(profile.is_sound());
  REQUIRE(profile.threads.at(0).counts.size() == 1);
  const auto kept = profile.frames_of(profile.threads[0].counts[0].state.stack);
  CHECK(kept.size() == limits::profile_depth);
  CHECK((kept.front()->function == "leaf" && kept.back()->function == "main"));
}

}  // namespace
}  // namespace unknot
