// The System of this machine, on /proc.
#pragma once

#include <unordered_map>

#include "core/target/system.h"
#include "system/open_files.h"
#include "system/proc_files.h"
#include "system/socket_table.h"
#include "system/target_files.h"

namespace unknot {

class ProcSystem final : public System {
 public:
  explicit ProcSystem(ProcFiles files = ProcFiles()) : files_(std::move(files)) {}

  std::optional<ProcessStatus> process_status(ProcessId process) override;
  std::vector<ThreadId> thread_ids(ProcessId process) override { return files_.threads(process); }
  std::optional<KernelState> kernel_state(ProcessId process, ThreadId thread) override;
  std::optional<uint64_t> times_slept(ProcessId process, ThreadId thread) override;
  std::optional<double> monotonic_seconds() override;
  std::vector<ProcessId> children(ProcessId process) override;
  std::unique_ptr<Memory> memory_of(ProcessId process) override;
  std::optional<OpenFile> open_file(ProcessId process, int number) override {
    return describe_descriptor(files_, process, number);
  }
  std::vector<DescriptorEntry> all_descriptors() override { return list_descriptors(files_); }
  bool pipe_would_block(ProcessId process, int number, bool writing) override {
    return is_pipe_blocked(files_, process, number, writing);
  }
  std::optional<bool> socket_has_timeout(ProcessId process, int number, bool sending) override {
    return has_socket_timeout(process, number, sending);
  }
  std::unordered_map<uint64_t, std::string> socket_addresses(ProcessId process,
                                                             std::string_view protocol) override {
    return read_socket_table(files_, process, protocol);
  }
  std::unordered_map<uint64_t, Connection> connections(ProcessId process,
                                                       std::string_view protocol) override {
    return read_connections(files_, process, protocol);
  }
  std::optional<std::string> read_file(std::optional<ProcessId> process, std::string_view path,
                                       size_t limit) override;
  FileAge file_age(std::optional<ProcessId> process, std::string_view path) override;

 private:
  std::optional<ThreadId> inner_tid(ProcessId process, ThreadId thread);
  std::optional<double> start_time(ProcessId process) const;
  std::optional<double> program_start(ProcessId process);
  const TargetFiles& files_of(ProcessId process);

  ProcFiles files_;
  // A status file is the most expensive to read, and outside containers its thread ids tell nothing new.
  std::unordered_map<ProcessId, bool> in_other_namespace_;
  std::optional<std::pair<ProcessId, TargetFiles>> last_files_;  // A job has more processes than we may open.
  std::unordered_map<ProcessId, std::optional<double>> program_starts_;
};

}  // namespace unknot
