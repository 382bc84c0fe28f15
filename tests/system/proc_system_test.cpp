#include "system/proc_system.h"

#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <catch2/catch.hpp>
#include <future>
#include <thread>

#include "tests/system/scratch_folder.h"

namespace unknot {

TEST_CASE("a thread that waits shows its system call and arguments") {
  std::array<int, 2> pipe_ends{};
  REQUIRE(pipe(pipe_ends.data()) == 0);
  std::promise<ThreadId> started;
  char byte = 0;
  std::jthread reader([&] {
    pthread_setname_np(pthread_self(), "a) R (b");
    started.set_value(gettid());
    std::ignore = read(pipe_ends[0], &byte, 1);
  });
  const ThreadId thread = started.get_future().get();
  ProcSystem system;
  std::optional<KernelState> state;
  do {
    std::this_thread::yield();
    state = system.kernel_state(getpid(), thread);
  } while (state && !(state->system_call && state->system_call->number == SYS_read));
  const auto stat = ProcFiles().stat(getpid(), thread);
  close(pipe_ends[1]);

  REQUIRE(state);
  CHECK(state->state == 'S');
  CHECK(state->system_call->arguments[0] == static_cast<uint64_t>(pipe_ends[0]));
  CHECK(state->system_call->arguments[1] == reinterpret_cast<uint64_t>(&byte));
  CHECK(stat->name == "a) R (b");
}

TEST_CASE("a process has a parent, a host and a command, until it is gone") {
  ProcSystem system;
  const auto status = system.process_status(getpid());
  REQUIRE(status);
  CHECK(status->parent == getppid());
  CHECK_THAT(status->command, Catch::Contains("test_system"));
  std::array<char, 256> host{};
  gethostname(host.data(), host.size());
  CHECK(status->host == host.data());
  CHECK_FALSE(system.process_status(1'000'000'000));
  CHECK_FALSE(system.kernel_state(getpid(), 1'000'000'000));
}

TEST_CASE("a process in a container") {
  const ScratchFolder proc;
  proc.write("70/task/70/stat", "70 (python) Z 1 0 0 0 0 0 0 0 0 0 0 0");
  proc.write("70/task/71/stat", "71 (python) R 1 0 0 0 0 0 0 0 0 0 150 50");
  proc.write("70/task/71/status",
             "Name:\tpython\nNSpid:\t71\t2\nThreads:\t2\nGid:\t0\nUid:\t" + std::to_string(geteuid()));
  proc.write("71/root/app/train.py", "inside");
  proc.write("71/cwd/near.py", "near");
  ProcSystem system{ProcFiles(proc.path())};

  SECTION("has thread ids of its own") {
    const auto state = system.kernel_state(70, 71);
    CHECK(state->inner_tid == 2);
    CHECK(state->cpu_seconds == 2.0);
  }
  SECTION("has its files under its own root, also when its main thread has exited") {
    CHECK(system.read_file(70, "/app/train.py", 100) == "inside");
    CHECK(system.read_file(70, "near.py", 100) == "near");
    CHECK_FALSE(system.read_file(70, "/etc/passwd", 100'000));
  }
  SECTION("gives no file over the limit, and no pipe") {
    CHECK_FALSE(system.read_file(70, "/app/train.py", 5));
    REQUIRE(mkfifo((proc.path() + "/71/root/pipe").c_str(), 0600) == 0);
    CHECK_FALSE(system.read_file(70, "/pipe", 100));
  }
}

}  // namespace unknot
