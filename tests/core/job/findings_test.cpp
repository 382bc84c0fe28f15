// What holds a job up, on hand-built ranks and on text. NCCL and CUDA are tested only here.
#include "core/diagnose/analyse.h"
#include "core/transcript/transcript.h"
#include "core/wording/finding_words.h"
#include "core/wording/frame_words.h"
#include "tests/core/report/shown.h"

namespace unknot {
namespace {

constexpr std::string_view c10d = "/env/lib/python3.12/site-packages/torch/distributed/distributed_c10d.py";

Frame line(int number) { return python("train", "/app/train.py", number); }

std::vector<Frame> in_collective(std::string_view name, int at) {
  return {native("pthread_cond_wait", "libc.so.6"), native("c10d::Work::wait()"), python(name, c10d),
          line(at)};
}
std::vector<Frame> in_gpu_wait(int at) {
  return {native("", "libcuda.so.1"), native("cudaStreamSynchronize", "libcudart.so.12"),
          native("at::native::_local_scalar_dense_cuda(at::Tensor const&)"), line(at)};
}
std::vector<Frame> in_read() {
  return {native("read", "libc.so.6"), python("load", "/app/data.py"), line(10)};
}

// Four ranks on each host.
Snapshot job_of(const std::vector<std::vector<Frame>>& stacks, int world_size = 0) {
  Snapshot job;
  for (int rank = 0; rank < std::ssize(stacks); ++rank) {
    Process& process = job.processes.emplace_back(snapshot_of({thread_with(stacks[rank])}).processes[0]);
    process.rank = rank;
    process.host = Text("node" + std::to_string(rank / 4));
    process.membership = {.world_size = std::max(world_size, static_cast<int>(stacks.size())),
                          .local_rank = rank % 4,
                          .local_size = 4};
  }
  return job;
}

void count(Process& process, std::string_view backend, std::string_view group, int begun, int done,
           std::string_view name = "") {
  process.process_groups.push_back({Text(backend), Text(group), *process.rank, 2, begun, done, Text(name)});
}

// "straggler 2;"
std::string verdict(const Snapshot& snapshot) {
  static const Rules rules = load_rules({}).value();
  std::string text;
  for (const Finding& finding : analyse(snapshot, rules).findings) {
    if (finding.is_fault())
      text += std::string(json_names(finding.kind).at(static_cast<size_t>(finding.kind))) + " " +
              number_ranges({finding.ranks.begin(), finding.ranks.end()}) + ";";
  }
  return text;
}

}  // namespace

TEST_CASE("ranks that wait for their GPU wait for the one that is elsewhere") {
  Snapshot job = job_of({in_gpu_wait(20), in_gpu_wait(20), in_read()});
  for (Process& process : job.processes) {
    process.threads.push_back(thread_with({native("pthread_cond_clockwait", "libc.so.6"),
                                           native("c10d::ProcessGroupNCCL::Watchdog::runLoop()")}));
  }
  CHECK(verdict(job) == "straggler 2;");
  CHECK_THAT(shown(job), Contains("ranks 0-1 wait in a GPU synchronisation") && Contains("3 idle threads"));
}

TEST_CASE("NCCL's functions are known by either of their two names") {
  const std::string prefix = GENERATE("nccl", "pnccl");
  const auto inside = [&](const std::string& call) {
    return std::vector{native("sched_yield", "libc.so.6"), native(prefix + call, "libnccl.so.2"), line(20)};
  };
  const Snapshot job = job_of({inside("AllReduce"), inside("AllGather"), inside("AllReduce")});
  CHECK(verdict(job) == "collective-mismatch 1;");
  CHECK_THAT(shown(job), Contains("all_reduce") && Contains("all_gather"));
}

TEST_CASE("NCCL's counters tell a GPU that waits for peers from one that is stuck by itself") {
  Snapshot job = job_of({in_gpu_wait(20), in_gpu_wait(20)});
  CHECK(verdict(job).empty());
  count(job.processes[0], "nccl", "0", 43, 40, "all_reduce");
  count(job.processes[1], "nccl", "0", 40, 40);
  CHECK(verdict(job) == "straggler 1;");
  CHECK_THAT(shown(job), Contains("collectives 41 to 43"));
}

TEST_CASE("a rank whose last NCCL operation is a send or a receive is judged without its counters") {
  Snapshot job = job_of({in_gpu_wait(20), in_read()});
  const ProcessGroup uncounted{.backend = Text("nccl"), .name = Text("0"), .size = 2, .operations = 7};
  job.processes[1].process_groups = {uncounted};
  SECTION("it may be late for a collective") { count(job.processes[0], "nccl", "0", 43, 42, "all_reduce"); }
  SECTION("it may be awaited by a receive") {
    job.processes[0].process_groups = {uncounted};
    CHECK(verdict(job).empty());
    job.processes[0].process_groups[0].collective = Text("recv");
  }
  CHECK(verdict(job) == "straggler 1;");
}

TEST_CASE("waits for a GPU at different lines are no mismatch, unless another rank is in a collective") {
  CHECK(verdict(job_of({in_gpu_wait(20), in_gpu_wait(20), in_gpu_wait(25)})).empty());
  CHECK(verdict(job_of({in_gpu_wait(20), in_gpu_wait(20), in_collective("barrier", 25)})) ==
        "collective-mismatch 2;");
}

TEST_CASE("one collective from different call sites is a mismatch") {
  const auto at = [](int number) { return in_collective("all_reduce", number); };
  CHECK(verdict(job_of({at(20), at(30), at(20), at(20)})) == "collective-mismatch 1;");
  CHECK(verdict(job_of({at(20), at(30), at(20), at(30)})) == "collective-mismatch 0-3;");
  CHECK(verdict(job_of({at(20), at(20)})).empty());
}

TEST_CASE("a rank that no waiter's group needs is not late") {
  Snapshot job = job_of({in_collective("barrier", 20), in_read(), in_read()});
  count(job.processes[0], "gloo", "1", 5, 4, "barrier");
  count(job.processes[1], "gloo", "2", 0, 0);
  count(job.processes[2], "gloo", "1", 4, 4);
  CHECK(verdict(job) == "straggler 2;");
}

TEST_CASE("counters that advance on any rank clear the job") {
  Snapshot job = job_of({in_collective("barrier", 20), in_read()});
  count(job.processes[0], "gloo", "0", 5, 4, "barrier");
  count(job.processes[1], "gloo", "0", 4, 4);
  const int64_t later = GENERATE(8, 9);
  job.processes[1].samples.push_back(
      {.time = 1, .threads = {{100, 'S', {}, 3, 3, 3, true}}, .collectives = later});
  CHECK(verdict(job) == (later == 8 ? "straggler 1;" : ""));
}

TEST_CASE("a group that hangs is found beside one that works") {
  Snapshot job = job_of({in_collective("barrier", 20), in_read(), in_collective("barrier", 20)});
  count(job.processes[0], "gloo", "1", 5, 4, "barrier");
  count(job.processes[1], "gloo", "1", 4, 4);
  const std::string group = GENERATE("1", "2");
  count(job.processes[2], "gloo", group, 4, 4);
  job.processes[2].samples.push_back({.time = 1, .collectives = 9});
  CHECK(verdict(job) == (group == "2" ? "straggler 1;" : ""));
}

TEST_CASE("ranks that wait at one line, each in a group that needs the other, do not match") {
  Snapshot job = job_of(std::vector(3, in_collective("all_reduce", 20)));
  for (Process& process : job.processes) {
    count(process, "gloo", "0", process.rank == 0 ? 4 : 5, 4, "all_reduce");
    count(process, "gloo", "1", process.rank == 0 ? 1 : 0, 0, "all_reduce");
  }
  CHECK(verdict(job) == "collective-mismatch 0;");
}

// A mesh of two by two. Each string has what a rank has begun of the world's, its tensor-parallel and its
// data-parallel group, and then which of these it waits in, or "-".
Snapshot mesh_of(const std::array<std::string_view, 4>& ranks) {
  Snapshot job = job_of(std::vector(4, in_read()));
  for (int rank = 0; rank < 4; ++rank) {
    Process& process = job.processes[rank];
    const std::array names{0, 1 + rank / 2, 3 + rank % 2};
    for (int group = 0; group < 3; ++group) {
      const int begun = ranks[rank][group] - '0';
      const bool waits = ranks[rank][4] == "wtd"[group];
      const std::string_view call = group == 0 ? "barrier" : "all_reduce";
      count(process, "gloo", std::to_string(names[group]), begun, begun - (waits ? 1 : 0), waits ? call : "");
      process.process_groups.back().size = group == 0 ? 4 : 2;
      if (waits) process.threads[0].stack = Stack(in_collective(call, 20 + group));
    }
  }
  return job;
}

TEST_CASE("of ranks that wait for each other across groups, the one that left the common order is named") {
  CHECK(verdict(mesh_of({"554 w", "554 w", "454 t", "544 w"})) == "collective-mismatch 3;");
  CHECK(verdict(mesh_of({"455 d", "555 w", "454 t", "545 w"})) == "collective-mismatch 3;");
  CHECK(verdict(mesh_of({"455 d", "455 d", "454 t", "544 w"})) == "collective-mismatch 3;");
  // Here rank 2 makes a call that nobody else does.
  CHECK(verdict(mesh_of({"544 w", "544 w", "454 t", "544 w"})) == "collective-mismatch 2;");
}

TEST_CASE("a chain across groups ends at the late rank, and each waiter has its own group") {
  const Snapshot job = mesh_of({"455 d", "455 d", "454 t", "444 -"});
  CHECK(verdict(job) == "straggler 3;");
  CHECK_THAT(shown(job),
             Contains("Rank 0 waits in all_reduce (collective 5 of gloo group 3 of 2 ranks)") &&
                 Contains("Rank 1 waits in all_reduce (collective 5 of gloo group 4 of 2 ranks)") &&
                 Contains("Rank 2 waits in all_reduce (collective 5 of gloo group 2 of 2 ranks)"));
}

TEST_CASE("a rank that holds a file lock in a collective, which the other needs first, is a deadlock") {
  Snapshot job = job_of({in_collective("barrier", 20), in_read()});
  count(job.processes[0], "gloo", "0", 5, 4, "barrier");
  count(job.processes[1], "gloo", "0", 4, 4);
  job.processes[1].pid = 200;
  const ProcessId holder = GENERATE(100, 300);
  job.processes[1].threads[0].wait = {.kind = WaitKind::file_lock, .releasers = {{.pid = holder}}};
  CHECK(verdict(job) == (holder == 100 ? "deadlock 0-1;straggler 1;" : "straggler 1;"));
}

TEST_CASE("a stopped rank does not hide one that is behind") {
  Snapshot job = job_of({in_read(), in_collective("barrier", 20), in_collective("barrier", 20)});
  for (Process& process : job.processes) count(process, "gloo", "0", process.rank == 0 ? 4 : 5, 4, "barrier");
  job.processes[2].threads[0].kernel = {.state = 'T'};
  CHECK(verdict(job) == "straggler 0, 2;");
}

TEST_CASE("rank 0 may go on alone once its launcher has let the others go") {
  Snapshot job = job_of({in_read()}, 2);
  job.hosts = {{Text("node0")}};
  CHECK(verdict(job) == "missing-rank 1;");
  job.processes.push_back({.python = Text("3.12.1"), .membership = Membership{.role = Role::launcher}});
  CHECK(verdict(job).empty());
}

TEST_CASE("any rank may finish last under a launcher that would have ended it for another's failure") {
  Snapshot job = job_of({in_read(), in_read()});
  job.hosts = {{Text("node0")}};
  count(job.processes[1], "gloo", "0", 4, 4);
  const bool supervises = GENERATE(true, false);
  const Frame loop =
      python("_invoke_run", supervises ? "/torch/distributed/elastic/agent/server/api.py" : "/app/start.py");
  job.processes[0] = {.threads = {thread_with({loop})}, .membership = Membership{.role = Role::launcher}};
  CHECK(verdict(job) == (supervises ? "" : "missing-rank 0;"));
}

TEST_CASE("two processes with one rank explain the one that is missing") {
  Snapshot job = job_of(std::vector(3, in_collective("barrier", 20)));
  job.processes[2].rank = 1;
  job.processes[2].pid = 102;
  CHECK(verdict(job) == "missing-rank 2;");
  CHECK_THAT(shown(job), Contains("and 102 both have rank 1"));
}

TEST_CASE("counters that move while a rank exits are no progress") {
  Snapshot job = job_of({in_collective("barrier", 20), in_read()});
  for (Process& process : job.processes) count(process, "gloo", "0", 4, 4);
  job.processes[0].samples.push_back(
      {.time = 1, .threads = {{100, 'S', {}, 4, 4, 4, true}}, .collectives = 9});
  job.processes[1].samples.push_back({.time = 1});
  CHECK_THAT(shown(job), Contains("the job is ending: rank 1 has left"));
}

TEST_CASE("a missing rank is told from a host that was not asked or did not answer") {
  Snapshot job = job_of(std::vector(4, in_collective("barrier", 20)), 8);
  job.hosts = {{Text("node0")}};
  CHECK(verdict(job).empty());
  CHECK_THAT(shown(job), Contains("ranks 4-7 were not seen: no other host was asked"));
  job.hosts.push_back({Text("node1"), "timed out"});
  CHECK(verdict(job).empty());
  CHECK_THAT(shown(job), Contains("ranks 4-7 were not seen: node1 did not answer"));
  job.processes.erase(job.processes.begin());
  CHECK(verdict(job) == "missing-rank 0;");
  job.hosts.back().failure.clear();
  CHECK(verdict(job) == "missing-rank 0, 4-7;");
}

TEST_CASE("one rank by itself, or a world size that is damaged, lacks nobody") {
  CHECK(verdict(job_of({in_collective("barrier", 20)}, 2)).empty());
  CHECK(verdict(job_of(std::vector(2, in_collective("barrier", 20)), INT32_MAX)).empty());
}

TEST_CASE("many ranks in many places fit one screen, with the late one among them") {
  std::vector<std::vector<Frame>> stacks;
  stacks.reserve(512);
  for (int rank = 0; rank < 512; ++rank)
    stacks.push_back(rank == 301 ? in_read() : in_collective("barrier", 20 + rank % 50));
  const std::string text = shown(job_of(stacks));
  CHECK(line_count(text) <= 60);
  CHECK_THAT(text, Contains("Straggler (likely): rank 301 on node75 ") && Contains("\n  rank 301 "));
}

TEST_CASE("gdb's text of an NCCL job names the rank that is elsewhere") {
  const auto dump = [](int rank, const std::string& call) {
    const std::string prefix = "[rank" + std::to_string(rank) + "]: ";
    return prefix + "Thread 2 (Thread 0x7f02 (LWP 12) \"pt_nccl_watchdg\"):\n" + prefix +
           "#0  0x00007f0000000010 in cudaEventQuery () from /env/libcudart.so.12\n" + prefix +
           "#1  0x00007f0000000020 in c10d::ProcessGroupNCCL::watchdogHandler() () from "
           "/env/libtorch_cuda.so\n" +
           prefix + "Thread 1 (Thread 0x7f01 (LWP 11) \"python\"):\n" + prefix +
           "#0  0x00007f0000000030 in " + call + "\n" + prefix +
           "#1  0x0000550000000040 in main () at train.cpp:9\n";
  };
  const std::string waits =
      "c10d::ProcessGroupNCCL::WorkNCCL::wait(std::chrono::duration<long>) () from /env/libtorch_cuda.so";
  std::istringstream text(dump(0, waits) + dump(1, "read () from /lib/libc.so.6") + dump(2, waits));
  CHECK(verdict(read_transcript(text).value()) == "straggler 1;");
}

}  // namespace unknot
