#include "core/job/roles.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

namespace unknot {
namespace {

bool claims_rank(const Process& process) { return process.rank && process.membership; }

bool claims_the_same(const Process& a, const Process& b) {
  return claims_rank(a) && claims_rank(b) && a.rank == b.rank &&
         a.membership->world_size == b.membership->world_size;
}

bool waits_for_child(const Process& process) {
  return std::ranges::any_of(process.threads, [&](const Thread& thread) {
    return thread.tid == process.pid && thread.wait && thread.wait->kind == WaitKind::child;
  });
}

// Higher is more surely the program that trains, and not a script around it or a worker under it.
int standing(const Process& process) {
  if (!process.process_groups.empty()) return 3;
  if (waits_for_child(process)) return 0;
  return process.python.empty() ? 1 : 2;
}

void demote(Process& process, Role role, std::optional<int> owner = std::nullopt) {
  process.membership = {
      .role = role, .job = process.membership ? process.membership->job : Text(), .owner_rank = owner};
  process.rank.reset();
}

class Family {
 public:
  explicit Family(std::vector<Process>& processes) : processes_(processes) {
    std::unordered_map<std::optional<ProcessId>, Process*> by_pid;
    for (Process& process : processes) by_pid[process.pid] = &process;
    by_pid.erase(std::nullopt);
    for (Process& process : processes) {
      std::vector<Process*>& line = ancestors_[&process];
      for (auto up = by_pid.find(process.parent); up != by_pid.end() && line.size() < processes.size();
           up = by_pid.find(up->second->parent))
        line.push_back(up->second);
    }
  }

  // torch.multiprocessing.spawn hands its own variables to all its children.
  void number_spawned_ranks() {
    std::map<std::tuple<std::optional<ProcessId>, int>, std::vector<Process*>> siblings;
    for (Process& process : processes_) {
      if (claims_rank(process) && process.membership->local_rank)
        siblings[{process.parent, *process.rank}].push_back(&process);
    }
    for (const auto& [key, alike] : siblings) {
      const auto local_rank = [](const Process* process) { return process->membership->local_rank; };
      if (std::ranges::count(alike, local_rank(alike.front()), local_rank) == std::ssize(alike)) continue;
      for (Process* process : alike) {
        if (!process->process_groups.empty()) continue;
        process->rank = local_rank(process);
        process->membership->world_size.reset();
      }
    }
  }

  // srun gives a rank to torchrun, which numbers its children anew. Lightning's rank 0 starts the others too,
  // but in the same world.
  void find_launchers() {
    for (Process& process : processes_) {
      if (!claims_rank(process)) continue;
      for (Process* above : ancestors_[&process]) {
        if (!claims_rank(*above) || !above->process_groups.empty()) continue;
        const Membership& theirs = *above->membership;
        const bool other_world = theirs.world_size != process.membership->world_size;
        const bool other_place =
            above->rank == process.rank && theirs.local_rank != process.membership->local_rank;
        if (other_world || other_place) demote(*above, Role::launcher);
      }
    }
  }

  // Of the processes that inherited one rank, the topmost of the highest standing has it.
  void choose_ranks() {
    std::unordered_map<const Process*, Process*> chosen;  // By the topmost that has the claim.
    std::vector<Process*> passed_over;
    for (Process& process : processes_) {
      if (!claims_rank(process)) continue;
      const Process* top = &process;
      for (const Process* above : ancestors_[&process]) top = claims_the_same(*above, process) ? above : top;
      const auto merit = [&](Process* one) {
        return std::pair(standing(*one), -std::ssize(ancestors_[one]));
      };
      const auto [best, is_first] = chosen.try_emplace(top, &process);
      if (is_first) continue;
      passed_over.push_back(merit(&process) > merit(best->second) ? std::exchange(best->second, &process)
                                                                  : &process);
    }
    for (Process* process : passed_over) demote(*process, Role::helper);
    // Among PyTorch's ranks, a program without Python is what remains of the script around one that ended.
    if (std::ranges::all_of(processes_, &std::vector<ProcessGroup>::empty, &Process::process_groups)) return;
    for (const auto& [top, process] : chosen) {
      if (process->python.empty() && process->process_groups.empty() && !process->threads.empty())
        demote(*process, Role::helper);
    }
  }

  void name_the_rest() {
    for (Process& process : processes_) {
      if (claims_rank(process)) continue;
      const std::vector<Process*>& line = ancestors_[&process];
      const auto owner = std::ranges::find_if(line, [](const Process* above) { return claims_rank(*above); });
      const bool is_tracker = process.command.find("multiprocessing.resource_tracker") != std::string::npos;
      if (owner != line.end()) {
        demote(process, is_tracker ? Role::helper : Role::worker, (*owner)->rank);
      } else if (!process.membership || process.membership->role != Role::worker) {
        demote(process, Role::helper);
      }
    }
    for (Process& process : processes_) {
      if (!claims_rank(process)) continue;
      for (Process* above : ancestors_[&process]) {
        if (!claims_rank(*above)) demote(*above, Role::launcher);
      }
    }
  }

 private:
  std::vector<Process>& processes_;
  std::unordered_map<const Process*, std::vector<Process*>> ancestors_;  // The parent first.
};

}  // namespace

void assign_roles(Snapshot& snapshot) {
  if (std::ranges::none_of(snapshot.processes, claims_rank)) return;
  Family family(snapshot.processes);
  family.number_spawned_ranks();
  family.find_launchers();
  family.choose_ranks();
  family.name_the_rest();
}

}  // namespace unknot
