// The few environment variables by which launchers tell a process its rank and its job.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "core/snapshot/job.h"

namespace unknot {

struct RankClaim {
  int rank = 0;
  Membership membership;
};

class JobVariables {
 public:
  // Takes "NAME=value", and drops it unless it is one of those few: an environment holds secrets.
  void add(std::string_view entry);

  // Empty if it is not set.
  std::string_view text(std::string_view name) const;
  // Every descendant of a rank inherits this.
  std::optional<RankClaim> claim() const;
  // Without a sign of other hosts, all the ranks should be on this one.
  void assume_local_size(Membership& membership) const;
  // The launcher's or the scheduler's name for the job, if there is one.
  std::string_view job_id() const;
  // Equal for the ranks of one job. Empty if nothing tells jobs apart.
  std::string job_key() const;
  // Whether the ranks meet at an address that other hosts can reach.
  bool meets_over_network() const;

 private:
  std::optional<int> number(std::string_view name) const;
  std::optional<RankClaim> claim_of_launcher() const;

  std::map<std::string_view, std::string> values_;
};

}  // namespace unknot
