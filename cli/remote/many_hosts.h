// `unknot job` with --slurm, --hosts or --via: each host looks at its own part. See docs/clusters.md.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/commands/command.h"
#include "core/snapshot/snapshot.h"

namespace unknot {

class ManyHosts {
 public:
  std::vector<Option> options();
  bool wanted() const { return !slurm_job_.empty() || !host_lists_.empty() || !launcher_.empty(); }
  // Runs unknot with the words `forwarded` on each host. `sampling_seconds` is how long that is meant to
  // take. It fails only if no host has any of the job.
  Result<Snapshot> collect(const std::vector<std::string>& forwarded, double sampling_seconds,
                           Console& console) const;

 private:
  std::vector<std::string>
      slurm_job_;  // Lists, since an option that is given empty must not pass for absent.
  std::vector<std::string> host_lists_;
  std::vector<std::string> launcher_;
  std::string program_;
  bool brings_program_ = false;
  std::optional<double> timeout_;
  std::optional<int> parallel_;
};

}  // namespace unknot
