// Samples processes at a steady rate, on a thread of its own that does nothing else.
#pragma once

#include <atomic>
#include <mutex>
#include <thread>

#include "unwind/sampling/process_sampler.h"

namespace unknot {

// SIGCHLD must be blocked, and not ignored. All calls come from one thread.
class Sampler {
 public:
  explicit Sampler(const SamplerSettings& settings) : settings_(settings) {}
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;
  ~Sampler() { stop(); }

  void start();
  // Afterwards no thread of any process is traced.
  void stop();

  void add(ProcessId process, const std::optional<python::Runtime>& runtime);
  SampleBatch take(ProcessId process);
  void remove(ProcessId process);

 private:
  std::unique_lock<std::timed_mutex> lock();
  void keep_sampling();
  bool attend_to_stops();

  SamplerSettings settings_;
  ProcFiles files_;
  std::timed_mutex mutex_;
  std::map<ProcessId, std::unique_ptr<ProcessSampler>> processes_;
  std::vector<std::unique_ptr<ProcessSampler>> removed_;  // Until their last stops are over.
  std::atomic<bool> must_stop_ = false;
  std::thread thread_;
};

}  // namespace unknot
