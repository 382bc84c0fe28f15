// The built-in rules for idle pools, and the working threads that they must not take for idle.
#include "core/diagnose/analyse.h"
#include "tests/core/report/shown.h"

namespace unknot {
namespace {

std::string pool_of(const Thread& thread) {
  static const Rules rules = load_rules({}).value();
  return analyse(snapshot_of({thread}), rules).groups.at(0).idle_in.str();
}

std::string pool_of_worker(std::vector<Frame> frames, std::string_view name = "") {
  frames.push_back(native("", "libc.so.6"));
  frames.push_back(native("clone3", "libc.so.6"));
  return pool_of(thread_with(std::move(frames), name));
}

Frame libc(std::string_view function) { return native(function, "libc.so.6"); }

}  // namespace

TEST_CASE("an OpenMP worker is idle outside parallel regions, stripped or not") {
  const Frame nameless = native("", "libgomp-a34b3233.so.1");
  CHECK(pool_of_worker({nameless, nameless}) == "OpenMP workers");
  CHECK(pool_of_worker({libc("sched_yield"), native("__kmp_fork_barrier(int, int)", ""),
                        native("__kmp_launch_worker(void*)", "")}) == "OpenMP workers");
  CHECK(pool_of_worker({native("", "libtorch_cpu.so"), nameless}).empty());
  CHECK(pool_of_worker({nameless, native("GOMP_critical_start", "libgomp.so.1"), nameless}).empty());
}

TEST_CASE("libpthreadpool is not taken for libpthread") {
  CHECK(pool_of_worker({libc("syscall"), native("", "libpthreadpool.so.0")}) == "pthreadpool workers");
}

TEST_CASE("a stripped BLAS worker is idle only while it blocks") {
  const Frame nameless = native("", "libopenblas.so.0");
  CHECK(pool_of_worker({libc(""), libc("pthread_cond_wait"), nameless}) == "BLAS workers");
  CHECK(pool_of_worker({nameless, nameless}).empty());
}

TEST_CASE("an autograd worker is idle, but not the thread that waits in backward()") {
  const std::vector<Frame> waiting{libc("pthread_cond_wait"), native("torch::autograd::ReadyQueue::pop()"),
                                   native("torch::autograd::Engine::thread_main()")};
  const auto under = [&](const Frame& caller) {
    std::vector<Frame> frames = waiting;
    frames.push_back(caller);
    return pool_of_worker(frames);
  };
  CHECK(under(native("torch::autograd::Engine::thread_init(int)")) == "autograd workers");
  CHECK(under(native("torch::autograd::Engine::execute()")).empty());
}

TEST_CASE("a gloo worker that waits inside a collective is not idle") {
  const Frame loop = native("c10d::ProcessGroupGloo::runLoop(int)");
  CHECK(pool_of_worker({libc("pthread_cond_wait"), loop}) == "gloo workers");
  CHECK(pool_of_worker({libc("pthread_cond_wait"), native("gloo::allreduce()"), loop}).empty());
  CHECK(pool_of_worker({libc("epoll_wait"), native("", "libtorch_cpu.so")}, "gloo_tcp_loop") ==
        "gloo event loops");
  CHECK(pool_of_worker({libc("epoll_wait"), native("", "libtorch_cpu.so")}, "server").empty());
}

TEST_CASE("the CUDA driver's and NCCL's own threads are idle, but not their callers") {
  const Frame driver = native("", "libcuda.so.1");
  CHECK(pool_of_worker({libc("poll"), driver, driver}) == "CUDA driver threads");
  CHECK(pool_of_worker({libc("poll"), driver, native("cudaStreamSynchronize", "libcudart.so.12")}).empty());
  const Frame watchdog = native("c10d::ProcessGroupNCCL::Watchdog::runLoop()");
  CHECK(pool_of_worker({libc("pthread_cond_clockwait"), watchdog}) == "NCCL watchdogs");
  CHECK(pool_of_worker({libc("pthread_mutex_lock"), driver, watchdog}).empty());
  CHECK(pool_of_worker({libc("pthread_cond_wait"), native("ncclProxyProgress(void*)")}) ==
        "NCCL proxy threads");
  CHECK(pool_of_worker({libc("sched_yield"), native("ncclProxyProgress(void*)")}).empty());
}

TEST_CASE("an executor's worker is idle between work items, also from Python frames alone") {
  const Frame worker = python("_worker", "concurrent/futures/thread.py");
  const Frame run = python("run", "threading.py");
  CHECK(pool_of(thread_with({worker, run, python("_bootstrap", "threading.py")})) == "thread pool workers");
  CHECK(pool_of_worker({libc("sem_wait"), native("PyThread_acquire_lock_timed", "python3"), worker, run}) ==
        "thread pool workers");
  CHECK(pool_of_worker({libc("pthread_cond_timedwait"), native("take_gil", "python3"), worker, run}).empty());
  CHECK(pool_of(thread_with({python("_WorkItem.run", "concurrent/futures/thread.py"), worker, run})).empty());
}

TEST_CASE("a thread with more to tell is never idle") {
  Thread thread = thread_with({native("", "libgomp.so.1")});
  REQUIRE(pool_of(thread) == "OpenMP workers");
  SECTION("the GIL") { thread.holds_gil = true; }
  SECTION("an exception") { thread.exception = Exception{}; }
  SECTION("a stack that breaks off") { thread.end = StackEnd::broken; }
  CHECK(pool_of(thread).empty());
}

}  // namespace unknot
