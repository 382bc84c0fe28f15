// The living processes of this machine: who started whom, and what their launchers told them.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "core/job/variables.h"
#include "system/proc_files.h"

namespace unknot {

class ProcessTable {
 public:
  // Without unknot itself.
  ProcessTable();

  const ProcFiles& files() const { return files_; }
  std::vector<ProcessId> all() const;
  bool has(ProcessId process) const { return entries_.contains(process); }
  std::optional<ProcessId> parent(ProcessId process) const;
  const std::vector<ProcessId>& children(ProcessId process) const { return entries_.at(process).children; }
  // `root` first, and each process before its children. Also for a root that is unknot itself.
  std::vector<ProcessId> tree(ProcessId root) const;

  const std::string& name(ProcessId process) const { return entries_.at(process).stat.name; }
  // As the process got them at its start. Empty for another user's.
  const JobVariables& variables(ProcessId process) const;
  bool is_python(ProcessId process) const;
  // A child that multiprocessing or a plain fork made, which runs its parent's program.
  bool is_offshoot(ProcessId process) const;
  // A shell, say, which has more to do than to run the job.
  bool is_our_ancestor(ProcessId process) const;

 private:
  struct Entry {
    ThreadStat stat;
    std::vector<ProcessId> children;
    mutable std::optional<JobVariables> variables;
  };

  ProcFiles files_;
  std::map<ProcessId, Entry> entries_;
};

}  // namespace unknot
