// Ranks from variables, and roles from the tree of processes.
#include "core/job/roles.h"

#include <catch2/catch.hpp>

#include "core/job/variables.h"

namespace unknot {
namespace {

JobVariables variables(std::initializer_list<std::string_view> entries) {
  JobVariables all;
  for (const std::string_view entry : entries) all.add(entry);
  return all;
}

Process claiming(ProcessId pid, ProcessId parent, int rank, int world_size,
                 std::optional<int> local_rank = {}) {
  return {.pid = pid,
          .parent = parent,
          .rank = rank,
          .python = Text("3.12.1"),
          .membership = Membership{.world_size = world_size, .local_rank = local_rank}};
}

// A rank's number, or the first letter of another role.
std::string roles_of(std::vector<Process> processes) {
  Snapshot snapshot{.processes = std::move(processes)};
  assign_roles(snapshot);
  std::string text;
  for (const Process& process : snapshot.processes)
    text += process.rank ? std::to_string(*process.rank)
                         : std::string(1, "lrwh"[static_cast<int>(process.membership->role)]);
  return text;
}

}  // namespace

TEST_CASE("the innermost launcher's variables give the rank") {
  const auto claim = variables({"SLURM_PROCID=1", "SLURM_STEP_NUM_TASKS=2", "SLURM_JOB_ID=77", "RANK=11",
                                "WORLD_SIZE=16", "LOCAL_RANK=3", "LOCAL_WORLD_SIZE=8"})
                         .claim()
                         .value();
  CHECK(claim.rank == 11);
  CHECK(claim.membership ==
        Membership{.job = Text("77"), .world_size = 16, .local_rank = 3, .local_size = 8});
  CHECK(variables({"PMI_RANK=2", "PMI_SIZE=4"}).claim()->rank == 2);
  CHECK(variables({"LOCAL_RANK=1", "WORLD_SIZE=2"}).claim()->rank == 1);
}

TEST_CASE("Slurm's list of counts gives the ranks on this node") {
  const auto [node, tasks] = GENERATE(table<std::string, int>({{"0", 2}, {"2", 2}, {"3", 1}, {"4", 4}}));
  const auto claim = variables({"SLURM_PROCID=1", "SLURM_STEP_NUM_TASKS=15", "SLURM_STEP_NUM_NODES=6",
                                "SLURM_STEP_TASKS_PER_NODE=2(x3),1,4(x2)", "SLURM_NODEID=" + node})
                         .claim();
  CHECK(claim->membership.local_size == tasks);
}

TEST_CASE("a batch script, a single task and nonsense have no rank") {
  CHECK_FALSE(variables({"SLURM_PROCID=0", "SLURM_NTASKS=8"}).claim());
  CHECK_FALSE(variables({"SLURM_PROCID=0", "SLURM_STEP_NUM_TASKS=1"}).claim());
  CHECK_FALSE(variables({"RANK=4", "WORLD_SIZE=4"}).claim());
  CHECK_FALSE(variables({"RANK=-1", "WORLD_SIZE=4"}).claim());
  CHECK_FALSE(variables({"RANK=captain", "WORLD_SIZE=4", "=", "RANK"}).claim());
}

TEST_CASE("other variables are not kept") { CHECK(variables({"HF_TOKEN=secret"}).text("HF_TOKEN").empty()); }

TEST_CASE("torchrun under srun is a launcher, though it has a rank of Slurm's") {
  CHECK(roles_of({claiming(1, 0, 0, 2), claiming(2, 1, 0, 4), claiming(3, 1, 1, 4), claiming(4, 3, 1, 4)}) ==
        "l01w");
}

TEST_CASE("a script around the rank is not the rank") {
  Process shell = claiming(1, 0, 5, 8);
  shell.python = {};
  CHECK(roles_of({shell, claiming(2, 1, 5, 8), claiming(3, 2, 5, 8)}) == "l5w");
}

TEST_CASE("a rank that starts the others stays a rank") {
  CHECK(roles_of({claiming(1, 0, 0, 2), claiming(2, 1, 1, 2)}) == "01");
}

TEST_CASE("spawned ranks that inherit one rank go by their index") {
  CHECK(roles_of({claiming(1, 0, 0, 2), claiming(2, 1, 0, 2, 0), claiming(3, 1, 0, 2, 1)}) == "l01");
}

TEST_CASE("parents that form a loop end the search") {
  CHECK(roles_of({claiming(1, 2, 0, 2), claiming(2, 1, 1, 2)}) == "01");
}

}  // namespace unknot
