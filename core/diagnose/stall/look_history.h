// The looks that `unknot run` has taken since its job last made progress, as a profile of each process.
#pragma once

#include "core/diagnose/stall/job_look.h"
#include "core/snapshot/profile_builder.h"

namespace unknot {

class LookHistory {
 public:
  void add(const JobLook& look, bool makes_progress);
  void add_profiles_to(Snapshot& snapshot) const;

 private:
  struct Movement {
    size_t place = 0;  // A hash.
    std::optional<double> last;
  };
  struct OfProcess {
    ProfileBuilder builder;
    int64_t looks = 0;
    double seconds = 0;
    std::unordered_map<ThreadId, Movement> movements;
  };

  std::unordered_map<ProcessId, OfProcess> processes_;
};

}  // namespace unknot
