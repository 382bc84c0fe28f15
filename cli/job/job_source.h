// `unknot job`: a snapshot of all the processes of a job.
#pragma once

#include "cli/job/job_search.h"
#include "cli/remote/many_hosts.h"
#include "cli/shell_source.h"

namespace unknot {

class JobSource : public ShellSource {
 public:
  std::vector<Option> options(Page page) override;
  Result<Snapshot> snapshot(const View& view, CaptureOptions options, Console& console) override;

 protected:
  bool has_only_process_ids() const;
  Result<FoundJob> find_job(const ProcessTable& table, Console& console) const;
  // `words` are the command and its own options, and `seconds` is how long that is meant to take.
  Result<Snapshot> ask_hosts(std::vector<std::string> words, double seconds, const CaptureOptions& options,
                             Console& console) const;

  std::string id_;
  ManyHosts many_hosts_;
};

}  // namespace unknot
