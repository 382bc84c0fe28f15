#include "cli/remote/slurm.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/limits.h"
#include "cli/remote/host_failure.h"
#include "cli/remote/host_list.h"
#include "system/proc_files.h"

namespace unknot {
namespace {

constexpr std::string_view how_to_list = "`squeue --me` lists your jobs.";

// Slurm's commands take defaults from these, which inside an allocation describe that one's steps.
Words without_slurm_defaults(Words environment) {
  std::erase_if(environment, [](std::string_view variable) {
    const auto starts = [&](std::string_view start) { return variable.starts_with(start); };
    const bool finds_cluster = starts("SLURM_CONF") || starts("SLURM_CLUSTERS=") || starts("SLURM_JWT=");
    return !finds_cluster && (starts("SLURM_") || starts("SRUN_") || starts("SQUEUE_"));
  });
  return environment;
}

struct Row {
  std::string_view id, shown_id, state, nodes;
};

Result<std::string> ask_squeue(const std::string& id, Deadline deadline) {
  std::string output;
  const Launch run =
      launch({"squeue", "--noheader", "--all", "--states=all", "--jobs=" + id, "--format=%A %i %T %N"},
             without_slurm_defaults(own_environment()), deadline,
             [&](std::string_view more) { return output.append(more).size() <= limits::squeue_bytes; });
  if (run.end == Launch::End::not_started)
    return fail(run.errors, "Run this on a node that has Slurm's commands, or use --hosts.");
  if (run.end != Launch::End::exited)
    return fail("squeue did not answer in time", "Raise --timeout, or name the nodes with --hosts alone.");
  if (run.status != 0 && run.errors.find("Invalid job id") == std::string::npos)
    return fail("squeue failed: " + telling_line(run.errors));
  return output;
}

}  // namespace

Result<SlurmJob> find_slurm_job(const std::string& id, Deadline deadline) {
  if (id.find_first_not_of("0123456789_+") != id.npos || id.find_first_of("0123456789") != 0)
    return fail_usage("--slurm takes a job's id, such as 4242 or 4242_7", std::string(how_to_list));
  const auto output = ask_squeue(id, deadline);
  if (!output) return tl::unexpected(output.error());
  std::vector<Row> rows;
  for (std::string_view rest = *output; !rest.empty();) {
    std::string_view line = take_line(rest);
    const Row row{take_field(line), take_field(line), take_field(line), take_field(line)};
    if (parse_number<uint32_t>(row.id)) rows.push_back(row);
  }
  if (rows.empty()) return fail(fmt::format("Slurm knows no job {}", id), std::string(how_to_list));
  const Row first = rows.front();
  std::erase_if(rows, [](const Row& row) { return row.state != "RUNNING"; });
  if (rows.empty()) return fail(fmt::format("job {} is not running: Slurm calls it {}", id, first.state));
  if (rows.size() > 1) {
    return fail_usage(fmt::format("job {} has {} running parts", id, rows.size()),
                      fmt::format("Give one of them, such as --slurm {}.", rows.front().shown_id));
  }
  return expand_hosts(rows.front().nodes).map([&](Words nodes) {
    return SlurmJob{std::string(rows.front().id), std::move(nodes)};
  });
}

Route srun_route(const SlurmJob& job) {
  // Before Slurm 22.05, --overlap shares only the CPUs, so the step asks for no memory and no GPU of its own.
  return {{"srun", "--jobid=" + job.id, "--overlap", "--nodes=1", "--ntasks=1",
           fmt::format("--nodelist={}", host_mark), "--mem=0", "--gres=none", "--cpu-bind=none", "--mpi=none",
           "--job-name=unknot", "--quiet"},
          false,
          without_slurm_defaults(own_environment())};
}

}  // namespace unknot
