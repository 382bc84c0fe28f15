// Whether a job makes progress, judged from looks that are built by hand.
#include <catch2/catch.hpp>
#include <functional>

#include "core/diagnose/analyse.h"
#include "core/diagnose/stall/progress_history.h"
#include "tests/core/built_stacks.h"

namespace unknot {
namespace {

// A main thread in a loop, looked at once a second.
struct LoopingJob {
  PythonLoop loop{.file = Text("/home/app/train.py"),
                  .function = Text("main"),
                  .line = 1,
                  .has_exit = true,
                  .actions = CodeActions{{{Text("time.sleep")}, {Text("posix.stat")}}}};
  bool sleeps = true;
  ThreadCounters used{.sleeps = 5, .state = 'S'};  // In each second.
  std::function<std::vector<Variable>(int)> variables = [](int) { return std::vector<Variable>(); };

  void count_in(std::string_view name, const std::string& suffix = "") {
    loop.variables = {{Text(name), VariableUpdate::counted}};
    variables = [=](int look) { return std::vector<Variable>{{Text(name), std::to_string(look) + suffix}}; };
  }

  void spin() {
    sleeps = false;
    used = {.cpu_seconds = 1, .state = 'R'};
  }

  // At the last of a few looks, since everything is new at the first.
  bool makes_progress() const {
    ProgressVerdict verdict;
    for (int look = 1; look <= 4; ++look) {
      Frame frame = python("main");
      frame.variables = variables(look);
      std::vector<Frame> frames{frame};
      if (sleeps) frames.insert(frames.begin(), native("clock_nanosleep", "libc.so.6"));
      Snapshot snapshot = snapshot_of({thread_with(frames)});
      if (sleeps) snapshot.processes[0].threads[0].wait = Wait{.kind = WaitKind::sleep, .timed = true};
      snapshot.processes[0].loops = {loop};
      for (LoopVariable& variable : snapshot.processes[0].loops[0].variables) {
        if (variable.value) variable.value = look;
      }
      const ProcessLook counted{{.threads = {{100, {.state = used.state}}}},
                                {.time = 1, .cpu_seconds = used.cpu_seconds, .threads = {{100, used}}}};
      verdict = judge_progress(std::move(verdict.history),
                               {analyse(snapshot, default_rules()), {{100, counted}}}, default_rules());
    }
    return verdict.makes_progress;
  }
};

TEST_CASE("a counter is progress under any name, unless its loop is known only to poll") {
  LoopingJob job;
  job.count_in(GENERATE("step", "tries", "timestep", "entries"));
  REQUIRE(!job.makes_progress());

  SECTION("the loop is not fully known") { job.loop.actions.reset(); }
  SECTION("it calls something else") { job.loop.actions->calls.push_back({Text("app.advance")}); }
  SECTION("it waits for nothing") { job.loop.has_exit = false; }
  SECTION("the counter steers it") { job.loop.variables[0].tested = true; }
  SECTION("the variable gathers results") { job.loop.variables[0].update = VariableUpdate::accumulated; }
  CHECK(job.makes_progress());
}

TEST_CASE("a float is progress if it counts, but not if it is read from a clock") {
  LoopingJob job;
  job.count_in("t", ".5");
  job.loop.variables[0].tested = true;
  CHECK(job.makes_progress());
  job.loop.variables[0].update = VariableUpdate::replaced;
  CHECK(!job.makes_progress());
}

TEST_CASE("a counter in an attribute is progress too") {
  LoopingJob job;
  job.loop.variables = {{Text("self.step"), VariableUpdate::counted, true, 0}};
  CHECK(job.makes_progress());
}

TEST_CASE("CPU time is progress, except in a loop that is known to be empty") {
  LoopingJob job;
  job.spin();
  REQUIRE(!job.makes_progress());

  SECTION("it assigns") { job.loop.variables = {{Text("x")}}; }
  SECTION("it calls something else") { job.loop.actions->calls.push_back({Text("app.step")}); }
  SECTION("it is not fully known") { job.loop.actions.reset(); }
  CHECK(job.makes_progress());
}

TEST_CASE("a main thread that writes makes progress") {
  LoopingJob job;
  CHECK(!job.makes_progress());
  job.used.bytes_written = 5;
  CHECK(job.makes_progress());
}

}  // namespace
}  // namespace unknot
