// Whole pages: groups, their order, findings, the thread table, and narrowing.
#include <filesystem>
#include <fstream>
#include <random>

#include "core/diagnose/analyse.h"
#include "core/reading/groups.h"
#include "tests/core/report/shown.h"

namespace unknot {
namespace {

Thread waiter(std::string_view argument = "") {
  Frame wait = native("sem_wait", "libc.so.6");
  wait.variables = {{Text("name"), std::string(argument)}};
  return thread_with({wait, python("Event.wait", "/usr/lib/python3.12/threading.py", 655), python("serve")});
}

Thread openmp_worker() { return thread_with({native("", "libgomp.so.1")}); }

Snapshot mixed_process() {
  Snapshot snapshot =
      snapshot_of({thread_with({python("main")}, "MainThread"), waiter("\"a\""), waiter("\"b\""),
                   openmp_worker(), openmp_worker(), thread_with({python("decode")}, "加载")});
  snapshot.processes[0].threads[5].holds_gil = true;
  snapshot.processes[0].threads[5].collecting_garbage = true;
  snapshot.processes[0].threads[5].kernel = KernelState{.state = 'R'};
  return snapshot;
}

}  // namespace

TEST_CASE("equal stacks are grouped whatever their arguments, with the interesting ones first") {
  CHECK(shown(mixed_process()) == R"(Process 100 (6 threads)

No fault found: thread 105 "加载" runs in decode (train.py:1)
  No deadlock, crash or other fault was found in this one sample.
  Thread 100 "MainThread" is in main (train.py:1).
  The other 4 threads are idle or waiting.
  One sample cannot tell slow from stuck. `unknot why PID` in a shell takes several.

Thread 105 "加载": holds the GIL, collects garbage
> #0  Py  decode  train.py:1

Thread 100 "MainThread"
> #0  Py  main  train.py:1

2 threads (101-102)
  #0  C   sem_wait    libc.so.6
  #1  Py  Event.wait  threading.py:655
> #2  Py  serve       train.py:1

2 idle threads (--full shows them)
  OpenMP workers: 2 threads (103-104)
)");
  CHECK_THAT(shown(mixed_process(), {.full = true}),
             Contains("2 threads (103-104): idle (OpenMP workers)\n  #0"));
}

TEST_CASE("a group is called by what its threads' names share") {
  CHECK_THAT(shown(snapshot_of({thread_with({python("f")}, "io_10"), thread_with({python("f")}, "io_11")})),
             Contains("2 threads \"io_*\" (100-101)"));
}

TEST_CASE("the thread table has a line for each thread") {
  CHECK(shown(mixed_process(), {.page = Page::threads, .threads = {"101", "103", "加载"}}) ==
        R"(Process 100 (6 threads)
  TID  NAME  STATE                                     WHERE
  101                                                  Event.wait under serve (train.py:1)
  103        idle                                      OpenMP workers
  105  加载  running, holds the GIL, collects garbage  decode (train.py:1)
)");
}

TEST_CASE("the summary fits on a screen, however many and deep the stacks") {
  const int count = GENERATE(1, 2, 3, 5, 9, 300);
  std::vector<Thread> threads{openmp_worker()};
  for (int i = 0; i < count; ++i) {
    std::vector<Frame> frames;
    frames.reserve(202);
    for (int depth = 0; depth < 200; ++depth) frames.push_back(native("f" + std::to_string(depth + i)));
    frames.push_back(python("train"));
    frames.push_back(native("main"));
    threads.push_back(thread_with(frames));
  }
  const std::string text = shown(snapshot_of(threads));
  CHECK(line_count(text) <= 60);
  CHECK_THAT(text, Contains("C   f0") && Contains("#200 Py  train") && Contains("more frames") &&
                       Contains("OpenMP workers"));
}

TEST_CASE("findings come first, and so do their threads") {
  const Snapshot snapshot = mixed_process();
  const Rules rules = load_rules({}).value();
  Report report = analyse(snapshot, rules);
  report.findings = {{.kind = FindingKind::abandoned_lock,
                      .summary = "its owner is gone",
                      .evidence = {"Thread 7 exited."},
                      .remedy = "Use spawn.",
                      .threads = {{0, 2}}}};
  report.groups = group_threads(report);
  std::ostringstream text;
  std::ostringstream json;
  REQUIRE(render(report, {}, text));
  REQUIRE(render(report, {.json = true}, json));
  CHECK_THAT(text.str(), Contains("threads)\n\nAbandoned lock (likely): its owner is gone\n  Thread 7 "
                                  "exited.\n  Use spawn.\n\nThread 102\n"));
  CHECK_THAT(
      json.str(),
      Contains(R"({"kind": "abandoned-lock", "certainty": "likely", "summary": "its owner is gone")") &&
          Contains(R"("threads": [{"process": 0, "pid": 100, "tid": 102, "number": null}], "ranks": [])"));
}

TEST_CASE("threads are chosen by id, number or name") {
  Snapshot snapshot = mixed_process();
  snapshot.processes[0].threads[0].number = 1;
  const std::string word = GENERATE("100", "1", "MainThread");
  CHECK_THAT(shown(snapshot, {.threads = {word}}),
             Contains("Thread 1 (tid 100) \"MainThread\"") && !Contains("Py  decode"));
  CHECK(shown(snapshot, {.threads = {word, "7"}}) == "error: no thread has the id, number or name '7'");
  CHECK_THAT(shown(snapshot, {.threads = {"103"}}), Contains("libgomp.so.1"));
}

TEST_CASE("ranks with equal stacks share a group, and can be chosen") {
  Snapshot job;
  for (int rank = 0; rank < 64; ++rank) {
    job.processes.push_back(
        {.rank = rank, .threads = {thread_with({python(rank == 2 ? "load" : "barrier")})}});
  }
  CHECK_THAT(shown(job), Contains("Job (64 ranks)") && Contains("Thread in rank 2\n") &&
                             Contains("63 threads (in ranks 0-1, 3-63)"));
  CHECK_THAT(shown(job, {.page = Page::stacks, .ranks = {2}}), Contains("load") && !Contains("barrier"));
  CHECK(shown(job, {.ranks = {64}}) == "error: no process has rank 64");
}

TEST_CASE("a user's rules come before the built-in ones") {
  const auto file =
      std::filesystem::temp_directory_path() / ("rules-" + std::to_string(std::random_device()()) + ".toml");
  std::ofstream(file) << "[[pool]]\nname = 'servers'\nhas = { python = 'serve' }\n[[pool]]\nname = "
                         "'mine'\nblocked = false\nhas = { module = 'libgomp*' }";
  const std::string text = shown(mixed_process(), {}, {file.string()});
  std::filesystem::remove(file);
  CHECK_THAT(text, Contains("servers: 2 threads (101-102)") && Contains("mine: 2 threads"));
}

}  // namespace unknot
