#include "cli/job/job_search.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <functional>
#include <set>

#include "system/socket_table.h"

namespace unknot {
namespace {

bool has_rank(const ProcessTable& table, ProcessId process) {
  // An allocation's shell may have a rank, and hands it to all that the user starts.
  return table.variables(process).claim() && !table.is_our_ancestor(process);
}

// The topmost process from which this one has its rank or its program.
ProcessId origin_of(const ProcessTable& table, ProcessId process) {
  std::set<ProcessId> seen{process};
  for (auto above = table.parent(process); above && seen.insert(*above).second;
       above = table.parent(process)) {
    if (!has_rank(table, *above) && (has_rank(table, process) || !table.is_offshoot(process))) break;
    process = *above;
  }
  return process;
}

std::string user_of(const ProcessTable& table, ProcessId process) {
  const std::string status = table.files().read(process, "status").value_or("");
  std::string_view users = status_field(status, "Uid");
  return std::string(take_field(users));
}

std::string network_of(const ProcessTable& table, ProcessId process) {
  return table.files().link(process, "ns/net").value_or("");
}

// Equal for the origins of one job's ranks.
std::string job_key(const ProcessTable& table, ProcessId origin) {
  const JobVariables& variables = table.variables(origin);
  // Two containers may both have a job at 127.0.0.1:29500.
  return fmt::format("{} {} {} {}", variables.job_key(), variables.claim()->membership.world_size.value_or(0),
                     variables.meets_over_network() ? "" : network_of(table, origin), user_of(table, origin));
}

// The script that Python runs, or else the whole command.
std::string program_of(const ProcessTable& table, ProcessId process) {
  std::string command = table.files().command_line(process);
  for (std::string_view rest = command; !rest.empty();) {
    if (const std::string_view word = take_field(rest); word.ends_with(".py")) return std::string(word);
  }
  return command;
}

bool repeats_a_rank(const ProcessTable& table, const std::vector<ProcessId>& origins) {
  std::set<int> ranks;
  return std::ranges::any_of(
      origins, [&](ProcessId origin) { return !ranks.insert(table.variables(origin).claim()->rank).second; });
}

std::vector<ProcessId> ranked_origins(const ProcessTable& table) {
  std::vector<ProcessId> origins = table.all();
  std::erase_if(origins, [&](ProcessId process) {
    return !has_rank(table, process) || origin_of(table, process) != process;
  });
  return origins;
}

// Ranks that were started by hand may have no key at all. If a rank then comes twice, there are two jobs.
std::vector<std::vector<ProcessId>> origins_by_job(const ProcessTable& table) {
  using Key = std::function<std::string(ProcessId)>;
  std::vector<std::vector<ProcessId>> jobs{ranked_origins(table)};
  const auto split = [&](const Key& key, bool always) {
    std::vector<std::vector<ProcessId>> finer;
    for (const std::vector<ProcessId>& origins : jobs) {
      const bool is_several =
          always || (table.variables(origins.front()).job_key().empty() && repeats_a_rank(table, origins));
      std::map<std::string, std::vector<ProcessId>> parts;
      for (const ProcessId origin : origins) parts[is_several ? key(origin) : ""].push_back(origin);
      for (auto& [name, part] : parts) finer.push_back(std::move(part));
    }
    jobs = std::move(finer);
  };
  split([&](ProcessId origin) { return job_key(table, origin); }, true);
  split([&](ProcessId origin) { return program_of(table, origin); }, false);
  split([&](ProcessId origin) { return table.files().link(origin, "cwd").value_or(""); }, false);
  split([&](ProcessId origin) { return std::to_string(table.parent(origin).value_or(0)); }, false);
  return jobs;
}

// srun is not the parent of its tasks. They know the port that it listens on.
std::vector<ProcessId> tasks_of_srun(const ProcessTable& table, ProcessId srun) {
  const auto sockets = read_socket_table(table.files(), srun, "TCP");
  std::vector<std::string> addresses;
  for (const int64_t number : table.files().numbers_in(srun, "fd")) {
    const std::string name = table.files().link(srun, fmt::format("fd/{}", number)).value_or("");
    for (const auto& [inode, address] : sockets) {
      if (address.starts_with("on ") && name == fmt::format("socket:[{}]", inode))
        addresses.push_back(address);
    }
  }
  std::vector<ProcessId> tasks = table.all();
  std::erase_if(tasks, [&](ProcessId task) {
    const std::string port = fmt::format(":{} ", table.variables(task).text("SLURM_SRUN_COMM_PORT"));
    return table.is_our_ancestor(task) || std::ranges::none_of(addresses, [&](const std::string& address) {
             return address.find(port) != std::string::npos;
           });
  });
  return tasks;
}

// Any other parent is part of the machine: a shell, sshd, Slurm's daemon.
bool may_launch(const ProcessTable& table, ProcessId process) {
  constexpr std::array mpi_launchers{"mpirun", "mpiexec", "orte", "prte", "hydra_"};
  const auto is_named = [&](std::string_view start) { return table.name(process).starts_with(start); };
  return !table.is_our_ancestor(process) &&
         (table.is_python(process) || std::ranges::any_of(mpi_launchers, is_named));
}

class JobBuilder {
 public:
  explicit JobBuilder(const ProcessTable& table) : table_(table) {}

  void add_tree(ProcessId root) {
    for (const ProcessId process : table_.tree(root)) {
      if (members_.insert(process).second) job_.processes.push_back(process);
    }
  }

  // Ranks that were started one by one, or by several launchers, have no common ancestor of their own.
  void add_peers() {
    for (const std::vector<ProcessId>& origins : origins_by_job(table_)) {
      if (std::ranges::none_of(origins, [&](ProcessId origin) { return members_.contains(origin); }))
        continue;
      for (const ProcessId origin : origins) add_tree(origin);
      for (const ProcessId origin : origins) add_launcher_of(origin);
    }
  }

  FoundJob finish() && {
    std::set<int> ranks;
    for (const ProcessId process : job_.processes) {
      if (has_rank(table_, process)) ranks.insert(table_.variables(process).claim()->rank);
    }
    job_.ranks = ranks.size();
    return std::move(job_);
  }

 private:
  // A parent with other children has more to do than to run this job.
  void add_launcher_of(ProcessId origin) {
    const auto launcher = table_.parent(origin);
    if (!launcher || members_.contains(*launcher) || !may_launch(table_, *launcher)) return;
    const bool has_others = std::ranges::any_of(table_.children(*launcher), [&](ProcessId child) {
      return !members_.contains(child) && !table_.is_offshoot(child);
    });
    if (has_others) return;
    members_.insert(*launcher);
    job_.processes.insert(job_.processes.begin(), *launcher);
    add_tree(*launcher);
  }

  const ProcessTable& table_;
  std::set<ProcessId> members_;
  FoundJob job_;
};

bool has_id(const ProcessTable& table, ProcessId process, std::string_view id) {
  const JobVariables& variables = table.variables(process);
  return variables.text("SLURM_JOB_ID") == id || variables.text("TORCHELASTIC_RUN_ID") == id;
}

bool has_group_threads(const ProcessTable& table, ProcessId process) {
  return std::ranges::any_of(table.files().threads(process), [&](ThreadId thread) {
    const std::string name = table.files().stat(process, thread).value_or(ThreadStat{}).name;
    return name.starts_with("pt_gloo") || name.starts_with("pt_nccl");
  });
}

// Unless that leaves none.
template <class Predicate>
void prefer(std::vector<FoundJob>& jobs, Predicate is_preferred) {
  if (std::ranges::any_of(jobs, is_preferred)) std::erase_if(jobs, std::not_fn(is_preferred));
}

}  // namespace

FoundJob job_around(const ProcessTable& table, ProcessId member) {
  JobBuilder builder(table);
  const ProcessId origin = origin_of(table, member);
  builder.add_tree(origin);
  if (table.name(origin) == "srun") {
    for (const ProcessId task : tasks_of_srun(table, origin)) builder.add_tree(task);
  }
  builder.add_peers();
  return std::move(builder).finish();
}

std::vector<ProcessId> lookalikes(const ProcessTable& table, ProcessId rank) {
  const auto traits = [&](ProcessId process) {
    return std::tuple(table.files().link(process, "exe"), user_of(table, process),
                      network_of(table, process));
  };
  const auto program = program_of(table, rank);
  const auto own = traits(rank);
  const bool names_script = program.ends_with(".py");
  std::vector<ProcessId> found = table.all();
  std::erase_if(found, [&](ProcessId process) {
    return has_rank(table, process) || table.is_our_ancestor(process) || traits(process) != own ||
           (names_script ? program_of(table, process) != program
                         : table.parent(process) != table.parent(rank));
  });
  return found;
}

std::vector<FoundJob> likely_jobs(const ProcessTable& table, std::string_view id) {
  std::vector<FoundJob> jobs;
  std::set<ProcessId> taken;
  const auto add_jobs_with = [&](const auto& is_sign_of_job) {
    for (const ProcessId process : table.all()) {
      if (taken.contains(process) || !is_sign_of_job(process) || (!id.empty() && !has_id(table, process, id)))
        continue;
      const FoundJob& job = jobs.emplace_back(job_around(table, process));
      taken.insert(job.processes.begin(), job.processes.end());
    }
  };
  add_jobs_with([&](ProcessId process) { return has_rank(table, process); });
  add_jobs_with([&](ProcessId process) {
    return table.is_offshoot(process) && !table.is_our_ancestor(origin_of(table, process));
  });
  // A script may get its rank from its arguments, and then only its threads give it away.
  for (const ProcessId process : id.empty() ? table.all() : std::vector<ProcessId>()) {
    if (!table.is_python(process) || has_rank(table, process) || !has_group_threads(table, process)) continue;
    const auto has_it = [&](const FoundJob& job) { return std::ranges::count(job.processes, process) > 0; };
    const auto known = std::ranges::find_if(jobs, has_it);
    if (known != jobs.end()) {
      ++known->ranks;
    } else if (taken.insert(process).second) {
      const std::vector<ProcessId> alike = lookalikes(table, process);
      jobs.push_back({job_around(table, process).processes, alike.size()});
      taken.insert(alike.begin(), alike.end());
    }
  }
  // Whoever names the job wants it, even if it is a single script.
  if (!id.empty())
    add_jobs_with(
        [&](ProcessId process) { return table.is_python(process) && !table.is_our_ancestor(process); });
  const char* real_user = std::getenv("SUDO_UID");
  const std::string user = real_user != nullptr ? real_user : std::to_string(getuid());
  const std::string network = network_of(table, getpid());
  prefer(jobs, [](const FoundJob& job) { return job.ranks > 0; });
  prefer(jobs, [&](const FoundJob& job) { return user_of(table, job.processes.back()) == user; });
  prefer(jobs, [&](const FoundJob& job) { return network_of(table, job.processes.back()) == network; });
  return jobs;
}

}  // namespace unknot
