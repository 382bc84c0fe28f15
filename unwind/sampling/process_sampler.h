// Samples the threads of one process, round after round.
//
// A thread that has not run keeps its last sample. One that sleeps is read as it is, and the sample counts if
// the scheduler says that it slept on. One that runs is sampled by a perf event, or else stopped alone. A
// thread of Python's is always stopped: its frames are on the heap, which perf does not copy, and a moment
// later they belong to another native stack.
#pragma once

#include <chrono>
#include <map>
#include <unordered_set>

#include "unwind/live/live_target.h"
#include "unwind/sampling/perf_samples.h"
#include "unwind/sampling/thread_sample.h"

namespace unknot {

struct SamplerSettings {
  double rate = 100;
  Stopping stopping = Stopping::briefly;
  const Rules* rules = nullptr;
};

// All but `take` must be called on one thread, which is the tracer.
class ProcessSampler {
 public:
  // `attend` looks after the threads of all processes that are late to stop.
  ProcessSampler(ProcessId process, const std::optional<python::Runtime>& runtime,
                 const SamplerSettings& settings, std::function<void()> attend);

  // Lets each thread's last sample stand for rounds that were missed.
  void fill_in(int64_t rounds);
  // `seconds` have passed since the last round.
  void sample_round(double seconds);
  // Samples and frees the threads that have stopped by now, and says whether others have yet to.
  bool attend_to_stops();
  // The tracer has ended, and the kernel has let them go.
  void forget_stops();
  SampleBatch take();

 private:
  struct Counters {
    std::string text;  // It changes whenever the thread gets a CPU.
    double cpu_seconds = 0;
  };
  struct SampledThread {
    ThreadId tid = 0;
    ThreadId inner_tid = 0;
    Address thread_pointer;
    Descriptor scheduler_file;
    Counters counters;
    bool sleeps = false;  // In its last sample, which holds for as long as the counters stay.
    bool awaits_lock = false;
    int64_t copies = 0;
    int64_t last_ran = 0;       // A round.
    std::optional<size_t> run;  // Its last in the batch.
    std::optional<Tracee> tracee;
    int64_t rounds_owed = 0;  // To the stop that it has yet to reach.
    std::unique_ptr<PerfSamples> perf;
    bool may_use_perf = true;
  };

  void list_threads();
  bool is_due(const SampledThread& thread) const;
  std::optional<Counters> counters_of(const SampledThread& thread) const;
  void sample(SampledThread& thread);
  bool sample_sleeping(SampledThread& thread, const KernelEntry& entry, bool is_new_sleep);
  bool sample_by_perf(SampledThread& thread);
  void sample_running(SampledThread& thread);
  bool sample_unstopped(SampledThread& thread);
  void attend_to_stop(SampledThread& thread);
  void add(SampledThread& thread, ThreadSampleCopy copy, int64_t rounds = 1);
  void repeat(SampledThread& thread, int64_t rounds = 1);

  ProcessId process_;
  SamplerSettings settings_;
  std::function<void()> attend_;
  ProcFiles files_;
  ProcessMemory memory_;
  AddressSpace main_stack_{nullptr};  // The others end at their thread's descriptor.
  ThreadReader reader_;
  Descriptor task_folder_;
  std::map<ThreadId, SampledThread> threads_;
  std::unordered_map<ThreadId, ThreadId> outer_tids_;
  std::vector<SampledThread*> stopping_;
  std::unordered_set<size_t> places_of_transfers_;  // Where threads have slept in a write or the like.
  int64_t round_ = 0;
  bool must_list_ = true;
  nlink_t listed_links_ = 0;
  SampleBatch batch_;
};

}  // namespace unknot
