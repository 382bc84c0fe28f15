#include "unwind/live/freeze.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>
#include <future>
#include <memory>
#include <thread>
#include <unordered_set>

#include "core/base/scan.h"
#include "core/target/system_calls.h"
#include "unwind/limits.h"

namespace unknot {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Inspect = std::function<void(std::vector<FrozenThread>)>;

StandingTracer* standing_tracer = nullptr;

enum class Progress : uint8_t { asked, stopped, gone };

struct Tracee {
  ThreadId tid = 0;
  std::string name;
  char state = '?';    // Before we touched it.
  bool stuck = false;  // Known not to stop, so nobody waits for it.
  Progress progress = Progress::asked;
  int held_signal = 0;
};

long trace(__ptrace_request request, ThreadId thread, uintptr_t address = 0, uintptr_t data = 0) {
  return ptrace(request, static_cast<pid_t>(thread), address, data);
}

// Only a stopped thread answers. One that has ended looks like one that has yet to stop.
void update_progress_without_waitid(Tracee& tracee) {
  siginfo_t details{};
  if (trace(PTRACE_GETSIGINFO, tracee.tid, 0, reinterpret_cast<uintptr_t>(&details)) != 0) return;
  tracee.progress = Progress::stopped;
  if (details.si_code >> 8 != PTRACE_EVENT_STOP) tracee.held_signal = details.si_signo;
}

void update_progress(Tracee& tracee) {
  if (!waitid_takes_threads()) return update_progress_without_waitid(tracee);
  siginfo_t event{};
  if (waitid(P_PID, tracee.tid, &event, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) != 0) {
    tracee.progress = Progress::gone;
  } else if (event.si_pid != 0) {
    tracee.progress = event.si_code == CLD_TRAPPED ? Progress::stopped : Progress::gone;
    // The upper bits mark our own interrupt and job control. Without them, a signal was being delivered.
    if (event.si_status >> 8 == 0) tracee.held_signal = event.si_status;
  }
}

// The busy threads come last: they are the ones that notice. An uninterruptible sleep is mostly a short
// wait for a disk, so it is waited out here, while nothing is stopped.
std::vector<Tracee> survey(const ProcFiles& files, ProcessId process, Clock::time_point deadline) {
  std::vector<Tracee> tracees;
  for (const ThreadId thread : files.threads(process)) {
    auto stat = files.stat(process, thread);
    if (stat && !stat->has_ended() && !(stat->state == 'S' && sleeps_in_transfer(files, process, thread)))
      tracees.push_back({thread, std::move(stat->name), stat->state, stat->state == 'D'});
  }
  while (std::ranges::any_of(tracees, &Tracee::stuck) && Clock::now() < deadline) {
    std::this_thread::sleep_for(1ms);
    for (Tracee& tracee : tracees) {
      if (tracee.stuck) tracee.stuck = files.stat(process, tracee.tid).value_or(ThreadStat{}).state == 'D';
    }
  }
  std::ranges::sort(tracees, {},
                    [](const Tracee& tracee) { return std::pair(tracee.state == 'R', tracee.tid); });
  return tracees;
}

// One try at stopping everything. It must live and end on one thread.
class Freeze {
 public:
  Freeze(const ProcFiles& files, ProcessId process) : files_(files), process_(process) {}
  Freeze(const Freeze&) = delete;
  Freeze& operator=(const Freeze&) = delete;
  ~Freeze() {
    std::ranges::reverse(tracees_);  // The busy ones go first.
    for (Tracee& tracee : tracees_) {
      if (tracee.progress == Progress::asked) update_progress(tracee);
      if (tracee.progress == Progress::stopped) trace(PTRACE_DETACH, tracee.tid, 0, tracee.held_signal);
    }
  }

  // Says whether all have stopped, but for those known to be stuck.
  bool stop(std::vector<Tracee> found, Clock::duration patience, bool last_try) {
    bool complete = true;
    for (size_t round = 0; (round == 0 || !found.empty()) && round < limits::thread_listings; ++round) {
      if (!interrupt(std::move(found))) return false;
      complete = await_stops(patience) && complete;
      if (!complete && !last_try) break;
      found = newcomers();
    }
    return complete;
  }

  std::optional<FreezeRefusal> refusal() const { return refusal_; }

  std::vector<FrozenThread> threads() {
    std::vector<FrozenThread> threads = writers_;
    threads.reserve(threads.size() + tracees_.size());
    for (const Tracee& tracee : tracees_) {
      if (tracee.progress == Progress::asked && !has_ended(tracee.tid))
        threads.push_back({tracee.tid, tracee.name});
      if (tracee.progress != Progress::stopped) continue;
      if (const auto registers = architecture::read_register_set(tracee.tid)) {
        threads.push_back({tracee.tid, tracee.name, registers});
      }
    }
    return threads;
  }

 private:
  bool has_ended(ThreadId thread) const {
    const auto stat = files_.stat(process_, thread);
    return !stat || stat->has_ended();
  }

  bool interrupt(std::vector<Tracee> found) {
    const size_t first = tracees_.size();
    for (Tracee& tracee : found) {
      seen_.insert(tracee.tid);
      if (trace(PTRACE_SEIZE, tracee.tid) == 0) {
        tracees_.push_back(std::move(tracee));
      } else if (errno != ESRCH && !has_ended(tracee.tid)) {
        refusal_ = {tracee.tid};
        return false;
      }
    }
    for (const Tracee& tracee : std::span(tracees_).subspan(first)) trace(PTRACE_INTERRUPT, tracee.tid);
    return true;
  }

  bool await_stops(Clock::duration patience) {
    size_t fewest = SIZE_MAX;
    for (auto deadline = Clock::now();; std::this_thread::sleep_for(10us)) {
      const auto before_asking = Clock::now();
      size_t awaited = 0;
      for (Tracee& tracee : tracees_) {
        if (tracee.progress == Progress::asked) update_progress(tracee);
        if (tracee.progress == Progress::asked && !tracee.stuck) ++awaited;
      }
      if (awaited == 0) return true;
      if (awaited < fewest) deadline = Clock::now() + patience;
      fewest = awaited;
      if (before_asking > deadline) break;
    }
    for (Tracee& tracee : tracees_) tracee.stuck = tracee.progress == Progress::asked;
    return false;
  }

  // Threads that were started before their creator stopped, and writers that have woken.
  std::vector<Tracee> newcomers() {
    writers_.clear();
    std::vector<Tracee> found;
    for (const ThreadId thread : files_.threads(process_)) {
      if (seen_.contains(thread)) continue;
      ThreadStat stat = files_.stat(process_, thread).value_or(ThreadStat{});
      if (stat.state == 'S' && sleeps_in_transfer(files_, process_, thread)) {
        writers_.push_back({.tid = thread, .name = std::move(stat.name), .left_asleep = true});
      } else {
        found.push_back({thread, std::move(stat.name)});
      }
    }
    return found;
  }

  const ProcFiles& files_;
  ProcessId process_;
  std::vector<Tracee> tracees_;
  std::vector<FrozenThread> writers_;
  std::unordered_set<ThreadId> seen_;
  std::optional<FreezeRefusal> refusal_;
};

// Ctrl-Z would stop us with the target frozen, so it has to wait.
class DeferredSuspension {
 public:
  DeferredSuspension() {
    sigset_t stops;
    sigemptyset(&stops);
    for (const int signal : {SIGTSTP, SIGTTIN, SIGTTOU}) sigaddset(&stops, signal);
    pthread_sigmask(SIG_BLOCK, &stops, &before_);
  }
  DeferredSuspension(const DeferredSuspension&) = delete;
  DeferredSuspension& operator=(const DeferredSuspension&) = delete;
  ~DeferredSuspension() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

// exec waits until the tracer has collected the threads that it killed, and PTRACE_SEIZE waits for exec.
void collect_ended_threads(const ProcFiles& files, ProcessId process) {
  for (const ThreadId thread : files.threads(process)) {
    siginfo_t event{};
    constexpr int ended = WEXITED | WNOHANG | __WALL;
    if (thread == process) continue;
    if (!waitid_takes_threads()) {
      if (files.stat(process, thread).value_or(ThreadStat{}).has_ended())
        waitpid(static_cast<pid_t>(thread), nullptr, WNOHANG | __WALL);
    } else if (waitid(P_PID, thread, &event, ended | WNOWAIT) == 0 && event.si_pid != 0 &&
               event.si_code != CLD_TRAPPED) {
      waitid(P_PID, thread, &event, ended);
    }
  }
}

// A thread that has not stopped cannot be detached, and would stop later. Only its tracer's end frees it.
void run_as_tracer(const ProcFiles& files, ProcessId process, const std::function<void()>& work) {
  const DeferredSuspension deferred;
  std::atomic<pid_t> tracer = 0;
  auto done = std::async(std::launch::async, [&] {
    tracer = gettid();
    work();
  });
  while (done.wait_for(250ms) == std::future_status::timeout) collect_ended_threads(files, process);
  done.get();
  // A join returns before the kernel has let go of the tracees.
  while (tgkill(getpid(), tracer, 0) == 0) std::this_thread::sleep_for(10us);
}

bool inspect_through_standing_tracer(ProcessId process, const Inspect& inspect) {
  auto threads = standing_tracer != nullptr ? standing_tracer->freeze(process) : std::nullopt;
  if (!threads) return false;
  const auto thaw = [process](StandingTracer* tracer) { tracer->thaw(process); };
  const std::unique_ptr<StandingTracer, decltype(thaw)> frozen(standing_tracer, thaw);
  inspect(*std::move(threads));
  return true;
}

}  // namespace

bool waitid_takes_threads() {
  static const bool takes = [] {
    siginfo_t event{};
    return waitid(P_PID, getpid(), &event, WEXITED | WNOHANG | __WALL) == 0 || errno != EINVAL;
  }();
  return takes;
}

bool sleeps_in_transfer(const ProcFiles& files, ProcessId process, ThreadId thread) {
  const auto entry = files.kernel_entry(process, thread);
  const std::string_view call = entry && entry->system_call ? name_of(*entry->system_call) : "";
  const auto waits_for_all = [&](size_t flags) {
    return (entry->system_call->arguments[flags] & MSG_WAITALL) != 0;
  };
  // A FUSE daemon is told of the interruption, and most then fail the call with EINTR.
  const auto waits_for_fuse = [&] {
    return contains_any(files.read(process, thread, "wchan").value_or(""),
                        {"request_wait_answer", "fuse_simple_request"});
  };
  return call.starts_with("write") || call.starts_with("send") || call == "pwritev2" || call == "recvmmsg" ||
         (call == "recvfrom" && waits_for_all(3)) || (call == "recvmsg" && waits_for_all(2)) ||
         (call != "futex" && !contains_any(call, {"sleep", "restart_syscall"}) && waits_for_fuse());
}

StandingTracer::StandingTracer() { standing_tracer = this; }
StandingTracer::~StandingTracer() { standing_tracer = nullptr; }

std::optional<Signal> held_signal(ProcessId process) {
  return standing_tracer != nullptr ? standing_tracer->fatal_signal(process) : std::nullopt;
}

std::optional<FreezeRefusal> while_frozen(const ProcFiles& files, ProcessId process, const Inspect& inspect) {
  if (inspect_through_standing_tracer(process, inspect)) return std::nullopt;
  std::chrono::milliseconds patience(limits::stop_patience_ms);
  std::optional<FreezeRefusal> refusal;
  bool inspected = false;
  // Rather than keep the others waiting for a slow thread, let them go and try again.
  for (size_t attempt = 1; !inspected && !refusal; ++attempt, patience *= 3) {
    auto tracees =
        survey(files, process, Clock::now() + std::chrono::milliseconds(limits::uninterruptible_wait_ms));
    run_as_tracer(files, process, [&] {
      Freeze freeze(files, process);
      const bool last_try = attempt == limits::stop_attempts;
      const bool complete = freeze.stop(std::move(tracees), patience, last_try);
      refusal = freeze.refusal();
      inspected = !refusal && (complete || last_try);
      if (inspected) inspect(freeze.threads());
    });
  }
  return refusal;
}

}  // namespace unknot
