#include "core/capture/membership.h"

#include <utility>

#include "core/capture/limits.h"
#include "core/job/variables.h"
#include "core/python/frame_state.h"
#include "core/python/locals.h"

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
  if (thread.thread != nullptr && thread.thread->native.tid == copy_.info.pid) main_frames_ = thread.python;
  for (const python::PythonFrame& frame : thread.python) {
    if (copy_.markers->is(frame, Marker::loads_data)) loads_data_ = true;
    if (copy_.markers->is(frame, Marker::spawns_rank) && !spawn_index_)
      spawn_index_ = int_argument(copy_, frame, "i");
    if (copy_.markers->is(frame, Marker::joins_group)) {
      const auto rank = int_argument(copy_, frame, "rank");
      const auto size = int_argument(copy_, frame, "world_size");
      if (rank && rank < size) joins_as_ = {*rank, *size};
    }
  }
}

void MembershipFinder::describe(Process& process, const GroupReading& reading) {
  if (!copy_.python.threads.empty())
    groups_.look_at({*copy_.memory, copy_.runtime->layout}, copy_.python.threads.back().interpreter);
  process.process_groups = groups_.groups(reading);
  const JobVariables variables = read_variables(target_, *copy_.memory);
  std::optional<RankClaim> claim = variables.claim();
  const Membership unnumbered{.job = Text(variables.job_id())};
  const auto& groups = process.process_groups;
  // The default group may have a backend that is not read. No rank is below its local number.
  const bool is_subgroup =
      !groups.empty() && !groups.front().may_be_default() && spawn_index_ > groups.front().rank;
  const auto own =
      groups.empty() || is_subgroup ? joins_as_ : Place{groups.front().rank, groups.front().size};
  // A smaller group is a part of the world. Any other knows better than inherited variables do.
  if (own && (!claim || own->size >= claim->membership.world_size)) {
    if (!claim || claim->membership.world_size != own->size) claim = {.membership = unnumbered};
    claim->rank = own->rank;
    claim->membership.world_size = own->size;
  }
  if (!claim && spawn_index_) claim = {*spawn_index_, unnumbered};
  if (!claim) return;
  if (spawn_index_) claim->membership.local_rank = spawn_index_;
  variables.assume_local_size(claim->membership);
  if (loads_data_) {
    process.membership = {.role = Role::worker, .job = claim->membership.job, .owner_rank = claim->rank};
    return;
  }
  process.rank = claim->rank;
  process.membership = claim->membership;
  process.main_thread_sleeps = copy_.main_thread_sleeps;
  if (!groups.empty() || main_frames_.empty() || copy_.info.is_core) return;
  constexpr int bits_past_json = 11;  // Its readers may keep only 53.
  const size_t hash = python::hash_of_state({*copy_.memory, copy_.runtime->layout}, main_frames_);
  process.python_state = static_cast<int64_t>(hash >> bits_past_json);
}

}  // namespace unknot
