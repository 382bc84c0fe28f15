#include "core/job/variables.h"

#include <algorithm>
#include <array>

#include "core/base/scan.h"
#include "core/job/limits.h"

namespace unknot {
namespace {

struct Launcher {
  std::string_view rank, world_size, local_rank, local_size;
};

// The innermost first: a rank of torchrun under srun has the variables of both.
constexpr std::array<Launcher, 4> launchers{{
    {"RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK",
     "OMPI_COMM_WORLD_LOCAL_SIZE"},
    {"PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS"},
    // A batch script has SLURM_PROCID too, but no step.
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID", ""},
}};

constexpr auto id_names = std::to_array<std::string_view>(
    {"SLURM_JOB_ID", "TORCHELASTIC_RUN_ID", "PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid"});
constexpr auto key_names = std::to_array<std::string_view>({"SLURM_STEP_ID", "MASTER_ADDR", "MASTER_PORT"});
constexpr auto other_names =
    std::to_array<std::string_view>({"NODE_RANK", "SLURM_STEP_NUM_NODES", "SLURM_STEP_TASKS_PER_NODE",
                                     "SLURM_NODEID", "SLURM_SRUN_COMM_PORT"});

// Our own copy of the name, which outlives the entry.
std::string_view known_name(std::string_view name) {
  const auto among = [&](const auto& names) {
    const auto found = std::ranges::find(names, name);
    return found != names.end() ? *found : std::string_view();
  };
  for (const auto& [rank, size, local_rank, local_size] : launchers) {
    if (const auto found = among(std::array{rank, size, local_rank, local_size}); !found.empty())
      return found;
  }
  return std::max({among(id_names), among(key_names), among(other_names)});
}

// Slurm writes "2(x3),1" for three nodes with two tasks and one with one.
std::optional<int> tasks_on_node(std::string_view counts, int node) {
  while (const auto tasks = take_number(counts)) {
    int nodes = 1;
    if (counts.starts_with("(x")) {
      counts.remove_prefix(2);
      nodes = take_number(counts).value_or(1);
    }
    if (node < nodes) return tasks;
    node -= nodes;
    counts.remove_prefix(std::min(counts.find_first_not_of("),"), counts.size()));
  }
  return std::nullopt;
}

}  // namespace

void JobVariables::add(std::string_view entry) {
  const size_t equals = entry.find('=');
  if (equals == std::string_view::npos) return;
  const std::string_view name = known_name(entry.substr(0, equals));
  if (!name.empty()) values_.try_emplace(name, entry.substr(equals + 1, limits::job_variable_bytes));
}

std::string_view JobVariables::text(std::string_view name) const {
  const auto found = values_.find(name);
  return found != values_.end() ? std::string_view(found->second) : std::string_view();
}

std::optional<int> JobVariables::number(std::string_view name) const {
  std::string_view digits = text(name);
  const auto value = take_number(digits);
  return digits.empty() ? value : std::nullopt;
}

std::optional<RankClaim> JobVariables::claim_of_launcher() const {
  for (const Launcher& names : launchers) {
    const auto size = number(names.world_size);
    auto rank = number(names.rank);
    const bool is_torch = &names == launchers.data();
    // Lightning gives its ranks only their place on the host.
    if (!rank && is_torch && number("NODE_RANK").value_or(0) == 0) rank = number(names.local_rank);
    // One task is how a scheduler runs any program.
    if (!rank || !size || *rank >= *size || (*size == 1 && !is_torch)) continue;
    return RankClaim{*rank,
                     {.job = Text(job_id()),
                      .world_size = size,
                      .local_rank = number(names.local_rank),
                      .local_size = number(names.local_size)}};
  }
  return std::nullopt;
}

std::optional<RankClaim> JobVariables::claim() const {
  auto claim = claim_of_launcher();
  if (claim) assume_local_size(claim->membership);
  return claim;
}

void JobVariables::assume_local_size(Membership& membership) const {
  if (membership.local_size) return;
  const auto hosts = number("SLURM_STEP_NUM_NODES");
  if (hosts ? hosts == 1 : !meets_over_network()) {
    membership.local_size = membership.world_size;
  } else if (membership.world_size == number("SLURM_STEP_NUM_TASKS")) {
    membership.local_size =
        tasks_on_node(text("SLURM_STEP_TASKS_PER_NODE"), number("SLURM_NODEID").value_or(0));
  }
}

std::string_view JobVariables::job_id() const {
  for (const std::string_view name : id_names) {
    if (!text(name).empty() && text(name) != "none") return text(name);
  }
  return {};
}

std::string JobVariables::job_key() const {
  std::string key(job_id());
  for (const std::string_view name : key_names) {
    if (!text(name).empty()) key.append(" ").append(text(name));
  }
  return key;
}

bool JobVariables::meets_over_network() const {
  const std::string_view address = text("MASTER_ADDR");
  return !address.empty() && !address.starts_with("127.") && address != "localhost" && address != "::1";
}

}  // namespace unknot
