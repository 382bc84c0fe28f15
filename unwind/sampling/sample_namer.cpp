#include "unwind/sampling/sample_namer.h"

#include "core/names/demangle.h"

namespace unknot {
namespace {

// The stack as it was, and code as it is. Any later bytes of that stack would belong to another moment.
struct SampledMemory final : Memory {
  SampledMemory(StackCopy& stack, Memory& process) : stack(stack), process(process) {}

  size_t read_some(Address address, std::span<std::byte> buffer) override {
    constexpr uint64_t nearby = 64 * limits::KiB;
    const bool is_stack = address - (stack.begin - page_size) < stack.size + nearby;
    return is_stack ? stack.read_some(address, buffer) : process.read_some(address, buffer);
  }

  StackCopy& stack;
  Memory& process;
};

}  // namespace

void SampleNamer::add(SampleBatch batch) {
  totals_.rounds += batch.rounds;
  totals_.missed += batch.missed;
  totals_.torn += batch.torn;
  totals_.seconds += batch.seconds;
  totals_.lacks_native_frames |= batch.lacks_native_frames;
  for (const auto& [tid, news] : batch.threads) {
    builder_.thread(tid).cpu_seconds += news.cpu_seconds;
    if (!news.name.empty()) last_[tid].name = news.name;
    last_[tid].has_ended = news.has_ended;
  }
  PageCache code(*target_);
  bool has_reread = false;
  for (SampleRun& run : batch.runs) {
    WalkedRun& walked =
        unnamed_.emplace_back(std::move(run), UnwindingTarget::Walk{{}, {StackEnd::unavailable}});
    ThreadSampleCopy* copy = walked.run.copy.get();
    if (copy == nullptr) continue;
    frames_.learn_names(copy->python.frames, *target_);
    if (!copy->registers) continue;
    SampledMemory memory(copy->stack, code);
    walked.walk = target_->walk(*copy->registers, memory);
    // It may have loaded a library.
    if (walked.walk.end.end == StackEnd::broken && !std::exchange(has_reread, true) &&
        target_->reread_mappings())
      walked.walk = target_->walk(*copy->registers, memory);
    if (copy->python.frames.empty() || copy->python.frames.front().anchor) copy->stack = {};
  }
}

SampledState SampleNamer::state_of(const ThreadSampleCopy& copy) {
  SampledState state{.running = copy.running,
                     .collecting_garbage = copy.running && copy.python.collects_garbage};
  if (!copy.wait) return state;
  const Wait& wait = *copy.wait;
  state.wait = wait.kind;
  state.name = wait.name;
  if (is_lock(wait.kind) && wait.kind != WaitKind::join) state.lock = wait.address;
  if (!wait.releasers.empty()) state.holder = wait.releasers.front().tid;
  const auto symbol = wait.kind == WaitKind::mutex ? target_->symbol_at(*wait.address) : std::nullopt;
  if (symbol && symbol->address == wait.address)
    state.name = Text(demangle(symbol->name.view()).value_or(symbol->name.str()));
  return state;
}

void SampleNamer::count(WalkedRun& walked) {
  const auto& [tid, rounds, copy] = walked.run;
  LastSample& last = last_[tid];
  if (copy) {
    last.frames = frames_.merge(target_->named(walked.walk), copy->python.frames, copy->stack);
    last.end = walked.walk.end.end;
    last.state = state_of(*copy);
  }
  if (!last.state) return;
  ProfileCount& count = builder_.count_of(tid, last.frames, *last.state);
  count.samples += rounds;
  if (copy && copy->is_new_sleep) ++count.sleeps;
  if (ProfiledThread& thread = builder_.thread(tid); thread.tid == tid) thread.name = last.name;
}

void SampleNamer::name_samples() {
  std::vector<const UnwindingTarget::Walk*> walks;
  walks.reserve(unnamed_.size());
  for (const WalkedRun& walked : unnamed_) walks.push_back(&walked.walk);
  target_->look_up_names(walks);
  for (WalkedRun& walked : unnamed_) count(walked);
  unnamed_.clear();
  // The main thread goes last, and then with all the others.
  if (!std::ranges::all_of(last_, [](const auto& thread) { return thread.second.has_ended; }))
    std::erase_if(last_, [](const auto& thread) { return thread.second.has_ended; });
}

Profile SampleNamer::take_profile() {
  Profile profile = std::exchange(builder_, {}).profile();
  std::erase_if(profile.threads, [](const ProfiledThread& thread) { return thread.counts.empty(); });
  profile.rounds = std::exchange(totals_.rounds, 0);
  profile.missed = std::exchange(totals_.missed, 0);
  profile.torn = std::exchange(totals_.torn, 0);
  profile.seconds = std::exchange(totals_.seconds, 0);
  return profile;
}

std::vector<Thread> SampleNamer::threads() const {
  std::vector<Thread> threads;
  StackPool stacks;
  for (const auto& [tid, last] : last_) {
    if (last.state)
      threads.push_back(
          {.tid = tid, .name = last.name, .stack = stacks.intern(last.frames), .end = last.end});
  }
  return threads;
}

std::vector<std::string> SampleNamer::take_warnings() {
  std::vector<std::string> warnings;
  if (totals_.lacks_native_frames) {
    warnings.emplace_back(
        "running threads were not stopped (--no-stop, or a debugger or `unknot run` traces them), so their "
        "samples lack native frames");
  }
  if (builder_.is_full())
    warnings.emplace_back("there are so many distinct stacks that the later samples lack their frames");
  return warnings;
}

}  // namespace unknot
