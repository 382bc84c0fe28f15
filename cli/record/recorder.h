// Records the processes of a job on this machine, and those that they start meanwhile.
#pragma once

#include <set>

#include "cli/job/process_table.h"
#include "cli/live_reader.h"
#include "cli/run/settings.h"
#include "unwind/sampling/sample_namer.h"
#include "unwind/sampling/sampler.h"

namespace unknot {

class Recorder {
 public:
  Recorder(const SamplerSettings& settings, const CaptureOptions& options, const DebugSearch& search);

  // Fails if none of them can be read.
  Result<void> start_on(const std::vector<ProcessId>& processes);
  // On all of unknot's own descendants.
  void start_on_children();
  // Call it about ten times a second.
  void advance();
  bool has_ended() const { return living_.empty(); }
  Sampler& sampler() { return sampler_; }

  // What was recorded since the last call. The last should follow the sampler's stop.
  Snapshot take();
  // Reads the ranks and counters again, as `advance` does now and then.
  void describe();

 private:
  struct CollectiveCount {
    double time = 0;
    int64_t completed = 0;
  };
  struct Recorded {
    Process description;
    std::string start_values;  // They change when the process calls exec.
    bool has_python = false;
    SampleNamer namer;
    std::optional<CollectiveCount> first_count;
    std::optional<CollectiveCount> last_count;
    int64_t collectives_at_once = 1;  // The most that were seen outstanding. One wait may be for all of them.
  };

  Result<void> add(ProcessId id);
  void retire(ProcessId id);
  void follow_processes();
  void update(Recorded& recorded, Process description) const;
  Process with_profile(Recorded& recorded);
  std::string start_values_of(ProcessId id) const;

  SamplerSettings settings_;
  ProcFiles files_;
  ModuleCache modules_;
  LiveReader reader_;
  Sampler sampler_;
  std::map<ProcessId, Recorded> living_;
  std::vector<Process> ended_;
  std::set<ProcessId> unreadable_;
  std::set<std::string> warnings_;
  std::vector<Host> hosts_;
  bool follows_own_children_ = false;
  Moment start_ = SteadyClock::now();
  Moment next_search_, next_naming_, next_description_;
};

}  // namespace unknot
