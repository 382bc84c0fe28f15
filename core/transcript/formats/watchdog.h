// What ProcessGroupNCCL's watchdog logs of each rank's works. Its lines are no part of any trace.
#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "core/snapshot/snapshot.h"

namespace unknot::transcript {

class WatchdogLog {
 public:
  void read(std::string_view line);
  // Gives each rank its groups, in a process of its own if the text has no stack of that rank.
  void add_to(std::vector<Process>& processes);

 private:
  struct RankLog {
    std::vector<ProcessGroup> groups;
    std::string device_error;
  };

  std::map<int, RankLog> ranks_;
  bool has_job_ranks_ = false;
};

}  // namespace unknot::transcript
