// The processes that can end a wait in the kernel: children, the other end of a pipe or socket, a file
// lock's holders.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/snapshot/wait.h"
#include "core/target/memory.h"
#include "core/target/system.h"

namespace unknot {

// Looks through the other processes once, when the first wait needs that.
class Counterparts {
 public:
  explicit Counterparts(System& system) : system_(system) {}

  // Fills in the releasers of a thread's wait. `state` has its system call.
  void find(Wait& wait, ProcessId process, const KernelState& state, Memory& memory);

  // The inode at the other end of the socket that the call receives from, if nothing is on its way from
  // there.
  std::optional<uint64_t> silent_peer(ProcessId process, const SystemCall& call);

 private:
  struct Opened {
    ProcessId process;
    OpenFile file;
  };

  const std::vector<Opened>& all_who_opened(const OpenFile& file);
  void find_children(Wait& wait, ProcessId process, const KernelState& state);
  void find_other_end(Wait& wait, ProcessId process, const KernelState& state);
  void find_peer(Wait& wait, ProcessId process, const SystemCall& call);
  void find_lock_holders(Wait& wait, ProcessId process, const SystemCall& call, Memory& memory);

  System& system_;
  std::optional<std::unordered_multimap<std::string, std::pair<ProcessId, int>>> descriptors_;  // By name.
  std::map<std::pair<std::string, uint64_t>, std::vector<Opened>> opened_;  // By name and inode.
  std::map<ProcessId, std::vector<ProcessId>> children_;
  std::map<std::pair<ProcessId, std::string>, std::unordered_map<uint64_t, Connection>> connections_;
};

}  // namespace unknot
