#include "unwind/sampling/sampler.h"

#include <sys/prctl.h>

#include <random>

#include "unwind/sampling/child_signal.h"

namespace unknot {

void Sampler::start() {
  must_stop_ = false;
  thread_ = std::thread([this] { keep_sampling(); });
}

void Sampler::stop() {
  if (!thread_.joinable()) return;
  {
    const auto locked = lock();
    must_stop_ = true;
  }
  thread_.join();
  for (auto& [id, process] : processes_) process->forget_stops();
  removed_.clear();
}

// Only this thread changes the list of processes, so it may read that at any time.
std::unique_lock<std::timed_mutex> Sampler::lock() {
  std::unique_lock locked(mutex_, std::defer_lock);
  while (!locked.try_lock_for(std::chrono::milliseconds(250))) {
    for (const auto& [id, process] : processes_) collect_ended_threads(files_, id);
  }
  return locked;
}

void Sampler::add(ProcessId process, const std::optional<python::Runtime>& runtime) {
  auto sampler = std::make_unique<ProcessSampler>(process, runtime, settings_, [this] { attend_to_stops(); });
  const auto locked = lock();
  processes_.emplace(process, std::move(sampler));
}

SampleBatch Sampler::take(ProcessId process) {
  const auto locked = lock();
  return processes_.at(process)->take();
}

void Sampler::remove(ProcessId process) {
  const auto locked = lock();
  removed_.push_back(std::move(processes_.extract(process).mapped()));
}

bool Sampler::attend_to_stops() {
  std::erase_if(removed_, [](const auto& process) { return !process->attend_to_stops(); });
  bool are_more = !removed_.empty();
  for (auto& [id, process] : processes_) are_more |= process->attend_to_stops();
  return are_more;
}

void Sampler::keep_sampling() {
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;
  constexpr auto longest_wait = std::chrono::milliseconds(20);
  constexpr auto longest_gap =
      std::chrono::seconds(1);  // After that, a sample says little of the time since.
  prctl(PR_SET_TIMERSLACK, 1);
  const double period = 1 / settings_.rate;
  // Each round comes at a random time in its period, or it could keep step with the program's own timers.
  std::minstd_rand random;
  std::uniform_real_distribution<double> share(0, 0.75);
  const auto start = Clock::now();
  const auto round_at = [&](Clock::time_point time) {
    return static_cast<int64_t>(Seconds(time - start).count() / period);
  };
  auto last_round = start;
  int64_t counted = 0;  // The rounds so far, taken or missed.
  for (int64_t round = 0; !must_stop_;) {
    const auto due = start + std::chrono::round<Clock::duration>(
                                 Seconds((static_cast<double>(round) + share(random)) * period));
    for (auto now = Clock::now(); now < due && !must_stop_; now = Clock::now()) {
      await_child_signal(std::min<Clock::duration>(due - now, longest_wait));
      const std::lock_guard locked(mutex_);
      attend_to_stops();
    }
    if (must_stop_) break;
    {
      const std::lock_guard locked(mutex_);
      const auto now = Clock::now();
      const Seconds passed = now - std::exchange(last_round, now);
      const int64_t missed = round_at(now) - counted;
      counted += std::max<int64_t>(missed, 0) + 1;
      for (auto& [id, process] : processes_) {
        if (missed > 0 && passed < longest_gap) process->fill_in(missed);
        process->sample_round(passed.count());
      }
    }
    // A round that is over a period late is missed. So that `lock` gets its turn, a pause follows it.
    const int64_t current = round_at(Clock::now());
    round = current > round + 1 ? current + 1 : round + 1;
  }
}

}  // namespace unknot
