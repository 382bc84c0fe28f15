#include "cli/job/process_table.h"

#include <unistd.h>

#include <algorithm>

#include "core/base/file.h"

namespace unknot {

ProcessTable::ProcessTable() {
  for (const ProcessId process : files_.processes()) {
    auto stat = process != getpid() ? files_.stat(process, process) : std::nullopt;
    if (stat && (!stat->has_ended() || files_.living_thread(process)))
      entries_[process].stat = *std::move(stat);
  }
  for (const auto& [process, entry] : entries_) {
    if (const auto above = parent(process)) entries_[*above].children.push_back(process);
  }
}

std::vector<ProcessId> ProcessTable::all() const {
  std::vector<ProcessId> processes;
  processes.reserve(entries_.size());
  for (const auto& [process, entry] : entries_) processes.push_back(process);
  return processes;
}

std::optional<ProcessId> ProcessTable::parent(ProcessId process) const {
  const ProcessId above = entries_.at(process).stat.parent;
  return has(above) && above != process ? std::optional(above) : std::nullopt;
}

std::vector<ProcessId> ProcessTable::tree(ProcessId root) const {
  std::vector<ProcessId> found;
  for (const auto& [process, entry] : entries_) {
    if (process == root || (!has(root) && entry.stat.parent == root)) found.push_back(process);
  }
  // The list was not read in one instant, so a reused id could close a loop.
  for (size_t i = 0; i < found.size() && found.size() <= entries_.size(); ++i)
    std::ranges::copy(children(found[i]), std::back_inserter(found));
  return found;
}

const JobVariables& ProcessTable::variables(ProcessId process) const {
  std::optional<JobVariables>& variables = entries_.at(process).variables;
  if (variables) return *variables;
  variables.emplace();
  const std::string environment =
      files_.read(files_.living_thread(process).value_or(process), "environ").value_or("");
  for (std::string_view rest = environment; !rest.empty();) {
    const std::string_view entry = rest.substr(0, rest.find('\0'));
    variables->add(entry);
    rest.remove_prefix(std::min(rest.size(), entry.size() + 1));
  }
  return *variables;
}

bool ProcessTable::is_python(ProcessId process) const {
  const std::string program = files_.link(process, "exe").value_or("");
  return base_name(program).starts_with("python");
}

bool ProcessTable::is_offshoot(ProcessId process) const {
  const auto above = parent(process);
  const auto program = files_.link(process, "exe");
  if (!above || !program || program != files_.link(*above, "exe")) return false;
  return (entries_.at(process).stat.is_forked() && is_python(process)) ||
         files_.command_line(process).find("from multiprocessing.") != std::string::npos;
}

bool ProcessTable::is_our_ancestor(ProcessId process) const {
  ProcessId above = getppid();
  for (size_t steps = 0; has(above) && steps <= entries_.size(); ++steps) {
    if (above == process) return true;
    above = parent(above).value_or(0);
  }
  return false;
}

}  // namespace unknot
