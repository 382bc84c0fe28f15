#include "core/capture/membership.h"

#include <utility>

#include "core/job/variables.h"
#include "core/python/locals.h"

namespace unknot::limits {
inline constexpr size_t environment_entries = 16'384;
}  // namespace unknot::limits

namespace unknot {
namespace {

// The process's own `environ`, unlike the kernel's copy, has what the program set after its start.
JobVariables read_variables(Target& target, Memory& memory) {
  constexpr size_t longest_entry = 320;
  JobVariables variables;
  const auto symbol = target.find_symbol("environ");
  const Address table = symbol ? memory.follow(symbol->address) : Address();
  for (size_t i = 0; table && i < limits::environment_entries; ++i) {
    const Address entry = memory.follow(table + i * sizeof(Address));
    if (!entry) break;
    variables.add(memory.read_c_string(entry, longest_entry).value_or(""));
  }
  return variables;
}

bool runs(const python::PythonFrame& frame, std::string_view function, std::string_view file) {
  return frame.code->name == function && frame.code->file.view().ends_with(file);
}

std::optional<int> int_argument(const ProcessCopy& copy, const python::PythonFrame& frame,
                                std::string_view name) {
  const python::Objects objects(*copy.memory, copy.runtime->layout);
  for (const python::NamedValue& variable : python::Locals(objects).of(frame)) {
    const auto value = variable.name == name ? objects.unsigned_int(variable.value) : std::nullopt;
    if (value && std::in_range<int>(*value)) return static_cast<int>(*value);
  }
  return std::nullopt;
}

}  // namespace

void MembershipFinder::look_at(const MergedThread& thread) {
  groups_.look_at(thread);
  for (const python::PythonFrame& frame : thread.python) {
    if (runs(frame, "_worker_loop", "torch/utils/data/_utils/worker.py")) loads_data_ = true;
    if (runs(frame, "_wrap", "torch/multiprocessing/spawn.py") && !spawn_index_)
      spawn_index_ = int_argument(copy_, frame, "i");
  }
}

void MembershipFinder::describe(Process& process) {
  process.process_groups = groups_.groups();
  const JobVariables variables = read_variables(target_, *copy_.memory);
  std::optional<RankClaim> claim = variables.claim();
  const Membership unnumbered{.job = Text(variables.job_id())};
  // A smaller group is a part of the world. Any other knows better than inherited variables do.
  if (const auto& groups = process.process_groups;
      !groups.empty() && (!claim || groups.front().size >= claim->membership.world_size)) {
    if (!claim || claim->membership.world_size != groups.front().size) claim = {.membership = unnumbered};
    claim->rank = groups.front().rank;
    claim->membership.world_size = groups.front().size;
  }
  if (!claim && spawn_index_) claim = {*spawn_index_, unnumbered};
  if (!claim) return;
  if (spawn_index_) claim->membership.local_rank = spawn_index_;
  const bool on_one_host = !variables.text("MASTER_ADDR").empty() && !variables.meets_over_network();
  if (on_one_host && !claim->membership.local_size)
    claim->membership.local_size = claim->membership.world_size;
  if (loads_data_) {
    process.membership = {.role = Role::worker, .job = claim->membership.job, .owner_rank = claim->rank};
    return;
  }
  process.rank = claim->rank;
  process.membership = claim->membership;
}

}  // namespace unknot
