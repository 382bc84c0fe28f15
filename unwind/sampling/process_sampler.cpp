#include "unwind/sampling/process_sampler.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "core/base/scan.h"
#include "core/target/system_calls.h"
#include "system/proc_system.h"
#include "unwind/limits.h"
#include "unwind/sampling/child_signal.h"

namespace unknot {
namespace {

using namespace std::chrono_literals;

// A thread that is on a CPU stops within microseconds, and should not then have to wait for us to wake.
constexpr auto spin_for_stop = 60us;
constexpr auto wait_for_stop = 200us;
// Asking costs a system call, so threads that have slept for this many rounds take turns.
constexpr int64_t long_sleep = 100;
constexpr size_t threads_per_turn = 32;
constexpr int64_t rounds_per_holder = 10;  // A lock can change hands while its waiter sleeps.
constexpr int64_t copies_of_new_thread = 10;
constexpr int sleep_attempts = 3;

bool is_same_call_chain(const PythonSample& one, const PythonSample& other) {
  const auto call = [](const python::PythonFrame& frame) { return std::pair(frame.address, frame.code); };
  return std::ranges::equal(one.frames, other.frames, {}, call, call);
}

// A thread runs inside these too, between their sleeps, and a stop would make them return a short count.
bool is_transfer(const SystemCall& call) {
  return contains_any(name_of(call), {"write", "send", "recv", "splice"});
}

// Of a thread without Python frames, nothing is known before it is stopped.
size_t place_of(ThreadId thread, const PythonSample& sample) {
  if (sample.frames.empty()) return static_cast<size_t>(thread);
  const python::PythonFrame& innermost = sample.frames.front();
  return mix_hash(mix_hash(0, innermost.code->address.value()), static_cast<size_t>(innermost.offset));
}

}  // namespace

ProcessSampler::ProcessSampler(ProcessId process, const std::optional<python::Runtime>& runtime,
                               const SamplerSettings& settings, std::function<void()> attend)
    : process_(process),
      settings_(settings),
      attend_(std::move(attend)),
      memory_(files_, process, files_.living_thread(process).value_or(process)),
      reader_(memory_, runtime, *settings.rules),
      task_folder_(open(files_.path(process, "task").c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  auto mappings = memory_.read_mappings().value_or(std::vector<Mapping>());
  std::erase_if(mappings, [](const Mapping& mapping) { return mapping.path != "[stack]"; });
  main_stack_.set_mappings(std::move(mappings), Address());
}

void ProcessSampler::list_threads() {
  // The folder has a link for each thread. Through its descriptor, a reused id cannot lead to a stranger.
  struct stat folder{};
  const bool lives = fstatat(task_folder_.number(), ".", &folder, 0) == 0 && folder.st_nlink > 2;
  if (std::exchange(listed_links_, folder.st_nlink) == folder.st_nlink && !must_list_) return;
  must_list_ = false;
  std::vector<ThreadId> listed = lives ? files_.threads(process_) : std::vector<ThreadId>();
  std::ranges::sort(listed);
  std::erase_if(threads_, [&](const auto& entry) {
    if (std::ranges::binary_search(listed, entry.first) || entry.second.tracee) return false;
    batch_.threads[entry.first].has_ended = true;
    outer_tids_.erase(entry.second.inner_tid);
    return true;
  });
  ProcSystem system;
  for (const ThreadId tid : listed) {
    if (threads_.contains(tid)) continue;
    SampledThread& thread = threads_[tid];
    thread.tid = tid;
    thread.inner_tid = system.kernel_state(process_, tid).value_or(KernelState()).inner_tid.value_or(tid);
    thread.last_ran = round_;
    thread.scheduler_file = Descriptor(
        openat(task_folder_.number(), fmt::format("{}/schedstat", tid).c_str(), O_RDONLY | O_CLOEXEC));
    thread.counters = counters_of(thread).value_or(Counters());
    outer_tids_[thread.inner_tid] = tid;
    attend_();
  }
  reader_.update_states(true);
}

// The scheduler's time and count are cheap to read, but not every kernel keeps them.
std::optional<ProcessSampler::Counters> ProcessSampler::counters_of(const SampledThread& thread) const {
  std::array<char, 80> buffer{};
  const ssize_t size = pread(thread.scheduler_file.number(), buffer.data(), buffer.size(), 0);
  const std::string_view text(buffer.data(), std::max<ssize_t>(size, 0));
  std::string_view rest = text;
  if (const auto nanoseconds = parse_number<int64_t>(take_field(rest)); nanoseconds > 0)
    return Counters{std::string(text), static_cast<double>(*nanoseconds) / 1e9};
  const auto stat = files_.stat(process_, thread.tid);
  if (!stat) return std::nullopt;
  const std::string status = files_.read(process_, thread.tid, "status").value_or("");
  return Counters{fmt::format("{} {}", stat->state, status_field(status, "voluntary_ctxt_switches")),
                  stat->cpu_seconds};
}

bool ProcessSampler::is_due(const SampledThread& thread) const {
  const auto turns = static_cast<int64_t>(threads_.size() / threads_per_turn + 1);
  return !thread.sleeps || round_ - thread.last_ran < long_sleep || (thread.tid + round_) % turns == 0;
}

// On a busy machine we get a CPU more readily while the job sleeps, so leaving these out would favour its
// waits.
void ProcessSampler::fill_in(int64_t rounds) {
  if (threads_.empty() || batch_.bytes > limits::queued_sample_bytes) return;
  batch_.rounds += rounds;
  batch_.missed += rounds;
  for (auto& [tid, thread] : threads_) {
    if (thread.tracee) {
      thread.rounds_owed += rounds;
    } else {
      repeat(thread, rounds);
    }
  }
}

void ProcessSampler::sample_round(double seconds) {
  ++round_;
  batch_.seconds += seconds;
  if (batch_.bytes > limits::queued_sample_bytes) return;
  list_threads();
  if (threads_.empty()) {
    batch_.seconds -= seconds;
    return;
  }
  ++batch_.rounds;
  for (auto& [tid, thread] : threads_) {
    if (thread.tracee) {
      ++thread.rounds_owed;
    } else if (is_due(thread)) {
      sample(thread);
      attend_();
    } else {
      repeat(thread);
    }
  }
}

void ProcessSampler::sample(SampledThread& thread) {
  for (int attempt = 0; attempt < sleep_attempts; ++attempt) {
    auto counters = counters_of(thread);
    if (!counters) {
      must_list_ = true;
      return;
    }
    const bool has_run = !thread.sleeps || counters->text != thread.counters.text;
    if (!has_run && !(thread.awaits_lock && round_ % rounds_per_holder == 0)) return repeat(thread);
    if (has_run) thread.last_ran = round_;
    SampleBatch::OfThread& news = batch_.threads[thread.tid];
    news.cpu_seconds += std::max(counters->cpu_seconds - thread.counters.cpu_seconds, 0.0);
    thread.counters = *std::move(counters);
    thread.sleeps = false;
    // It may have been listed before it had a name, a descriptor or a thread state.
    if (thread.copies < copies_of_new_thread) {
      const ThreadStat stat = files_.stat(process_, thread.tid).value_or(ThreadStat{});
      if (stat.has_ended() || stat.serves_io_uring()) return;
      news.name = Text(stat.name);
      thread.thread_pointer = architecture::thread_pointer_of(thread.tid, memory_);
      if (round_ > 1 && !reader_.has_state(thread.inner_tid)) reader_.update_states(true);
    }
    reader_.update_states(false);
    const auto entry = files_.kernel_entry(process_, thread.tid);
    if (!entry) return sample_running(thread);
    if (thread.perf) thread.perf->newest();  // Or its ring would fill with old samples.
    if (sample_sleeping(thread, *entry, has_run)) return;
  }
  ++batch_.torn;
}

bool ProcessSampler::sample_sleeping(SampledThread& thread, const KernelEntry& entry, bool is_new_sleep) {
  ThreadRegisters registers = architecture::from_kernel_entry(entry);
  registers.by_meaning.thread_pointer = thread.thread_pointer;
  ThreadSampleCopy copy{.is_new_sleep = is_new_sleep,
                        .registers = registers.by_number,
                        .stack = memory_.copy_stack(registers.by_meaning, main_stack_),
                        .python = reader_.read_python(thread.inner_tid)};
  if (entry.system_call) copy.wait = reader_.read_wait(*entry.system_call, entry.sp);
  if (counters_of(thread).value_or(Counters()).text != thread.counters.text || copy.python.is_damaged)
    return false;
  if (copy.wait) {
    reader_.describe(*copy.wait);
    std::vector<Releaser>& holders = copy.wait->releasers;
    std::erase_if(holders, [&](const Releaser& holder) { return !outer_tids_.contains(*holder.tid); });
    for (Releaser& holder : holders) holder.tid = outer_tids_[*holder.tid];
    // Only the shape of some words said so.
    if (copy.wait->kind == WaitKind::mutex && holders.empty()) copy.wait = {.kind = WaitKind::futex};
  }
  if (entry.system_call && is_transfer(*entry.system_call) &&
      must_stay_asleep(files_, process_, thread.tid)) {
    if (places_of_transfers_.size() >= limits::places_of_transfers) places_of_transfers_.clear();
    places_of_transfers_.insert(place_of(thread.tid, copy.python));
  }
  thread.sleeps = true;
  thread.awaits_lock = copy.wait && is_lock(copy.wait->kind) && copy.wait->kind != WaitKind::join;
  add(thread, std::move(copy));
  return true;
}

bool ProcessSampler::sample_by_perf(SampledThread& thread) {
  thread.may_use_perf &= !reader_.has_state(thread.inner_tid);
  if (thread.may_use_perf && !thread.perf)
    thread.perf = PerfSamples::open(thread.tid, static_cast<uint64_t>(1e9 / settings_.rate));
  auto sample = thread.perf ? thread.perf->newest() : std::nullopt;
  if (sample) {
    const Registers registers{.sp = sample->registers.sp(), .thread_pointer = thread.thread_pointer};
    const auto end = known_stack_end(registers, main_stack_);
    // What lies past the descriptor's start is no stack.
    thread.may_use_perf &= !end || *end - registers.sp <= sample->stack.size + page_size;
  }
  thread.may_use_perf &= thread.perf != nullptr;
  if (!thread.may_use_perf) {
    thread.perf.reset();
  } else if (sample) {
    add(thread, {.running = true, .registers = sample->registers, .stack = std::move(sample->stack)});
  } else {
    repeat(thread);  // It has used less than one period of CPU time since.
  }
  return thread.may_use_perf;
}

void ProcessSampler::sample_running(SampledThread& thread) {
  if (sample_by_perf(thread)) return;
  if (!places_of_transfers_.empty() &&
      places_of_transfers_.contains(place_of(thread.tid, reader_.read_python(thread.inner_tid)))) {
    sample_unstopped(thread);
    return;
  }
  if (settings_.stopping == Stopping::briefly) thread.tracee = Tracee::interrupt(thread.tid);
  if (!thread.tracee) {
    batch_.lacks_native_frames |= sample_unstopped(thread);
    return;
  }
  thread.rounds_owed = 1;
  const auto start = std::chrono::steady_clock::now();
  for (auto now = start; now < start + wait_for_stop; now = std::chrono::steady_clock::now()) {
    attend_to_stop(thread);
    if (!thread.tracee) return;
    if (now > start + spin_for_stop) await_child_signal(start + wait_for_stop - now);
    attend_();
  }
  // It waits for a CPU, and so stays where it is.
  stopping_.push_back(&thread);
}

// False if the thread has ended.
bool ProcessSampler::sample_unstopped(SampledThread& thread) {
  const auto stat = files_.stat(process_, thread.tid);
  if (!stat || stat->has_ended()) return false;
  PythonSample first = reader_.read_python(thread.inner_tid);
  if (first.is_damaged || !is_same_call_chain(first, reader_.read_python(thread.inner_tid))) {
    ++batch_.torn;
  } else {
    add(thread, {.running = stat->state == 'R', .python = std::move(first)});
  }
  return true;
}

void ProcessSampler::attend_to_stop(SampledThread& thread) {
  const Tracee::State state = thread.tracee->state();
  if (state == Tracee::State::asked) return;
  const auto set =
      state == Tracee::State::stopped ? architecture::read_register_set(thread.tid) : std::nullopt;
  ThreadSampleCopy copy{.running = true};
  if (set) {
    const ThreadRegisters registers = own_processor().thread_registers(*set, memory_);
    copy.registers = registers.by_number;
    copy.stack = memory_.copy_stack(registers.by_meaning, main_stack_);
    copy.python = reader_.read_python(thread.inner_tid);
  }
  if (!thread.tracee->release()) {
    // Its parent cannot collect it before we have. If that is us, the exit status is still needed.
    if (thread.tracee->state() == Tracee::State::asked) return;
    const ThreadId tid = thread.tracee->tid();
    if (tid != process_ || files_.stat(process_, process_).value_or(ThreadStat{}).parent != getpid())
      collect_if_ended(files_, process_, tid);
    thread.tracee = tid != process_ ? Tracee::after_exec(process_) : std::nullopt;
    if (thread.tracee && !(threads_.contains(process_) && threads_[process_].tracee)) return;
  } else if (copy.python.is_damaged || !set) {
    batch_.torn += thread.rounds_owed;
  } else {
    add(thread, std::move(copy), thread.rounds_owed);
  }
  thread.tracee.reset();
}

bool ProcessSampler::attend_to_stops() {
  for (SampledThread* thread : stopping_) attend_to_stop(*thread);
  std::erase_if(stopping_, [](const SampledThread* thread) { return !thread->tracee; });
  return !stopping_.empty();
}

void ProcessSampler::forget_stops() {
  for (SampledThread* thread : std::exchange(stopping_, {})) {
    // It has been busy in the kernel, or starved, for all these rounds.
    add(*thread, {.running = true}, thread->rounds_owed);
    thread->tracee.reset();
  }
}

void ProcessSampler::add(SampledThread& thread, ThreadSampleCopy copy, int64_t rounds) {
  ++thread.copies;
  thread.run = batch_.runs.size();
  batch_.bytes += sizeof copy + copy.stack.size;
  batch_.runs.push_back({thread.tid, rounds, std::make_unique<ThreadSampleCopy>(std::move(copy))});
}

void ProcessSampler::repeat(SampledThread& thread, int64_t rounds) {
  if (!thread.run) {
    thread.run = batch_.runs.size();
    batch_.runs.push_back({thread.tid});
  }
  batch_.runs[*thread.run].rounds += rounds;
}

SampleBatch ProcessSampler::take() {
  for (auto& [tid, thread] : threads_) thread.run.reset();
  return std::exchange(batch_, {});
}

}  // namespace unknot
