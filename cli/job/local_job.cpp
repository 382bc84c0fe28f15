#include "cli/job/local_job.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "cli/job/job_search.h"
#include "core/base/scan.h"
#include "core/job/roles.h"
#include "core/wording/frame_words.h"
#include "system/proc_system.h"

namespace unknot {
namespace {

bool mentions_id(std::string_view text, ProcessId id) {
  while (take_while(text, [](char c) { return !is_digit(c); }), !text.empty()) {
    if (take_while(text, is_digit) == std::to_string(id)) return true;
  }
  return false;
}

// The ranks of a job tend to have the same warnings.
class FoldedWarnings {
 public:
  void add(ProcessId process, std::string warning) { processes_[std::move(warning)].push_back(process); }

  std::vector<std::string> texts() const {
    std::vector<std::string> all;
    all.reserve(processes_.size());
    for (const auto& [warning, processes] : processes_) {
      all.push_back(processes.size() == 1 && mentions_id(warning, processes.front())
                        ? warning
                        : fmt::format("in process{} {}: {}", processes.size() > 1 ? "es" : "",
                                      number_ranges(processes), warning));
    }
    return all;
  }

 private:
  std::map<std::string, std::vector<ProcessId>> processes_;
};

// It is there, so its rank is not missing.
Process unreadable(ProcessId id, const ProcessStatus& status) {
  return {.pid = id,
          .parent = status.parent,
          .host = Text(status.host),
          .command = status.command,
          .all_threads = false};
}

// A static program has no `environ` that we could find.
void add_claim(const ProcessTable& table, Process& process) {
  const auto claim = process.membership ? std::nullopt : table.variables(*process.pid).claim();
  if (!claim) return;
  process.rank = claim->rank;
  process.membership = claim->membership;
}

void sort_by_rank(std::vector<Process>& processes) {
  std::ranges::stable_sort(processes, {}, [](const Process& process) {
    const auto rank = process.rank ? process.rank : owner_rank(process);
    return std::tuple(!rank, rank, !process.rank);
  });
}

Result<Snapshot> read_round(const ProcessTable& table, const std::vector<ProcessId>& processes,
                            const LiveReader& reader) {
  std::set<ProcessId> known(processes.begin(), processes.end());
  Snapshot round;
  std::vector<Process> outsiders;
  FoldedWarnings warnings;
  std::optional<Error> first_error;
  for (const ProcessId id : processes) {
    auto one = reader.read(id, [&](ProcessId other) { return !known.insert(other).second; });
    if (one) {
      round.processes.push_back(std::move(one->processes.front()));
      std::ranges::move(std::span(one->processes).subspan(1), std::back_inserter(outsiders));
      for (std::string& warning : one->warnings) warnings.add(id, std::move(warning));
      continue;
    }
    first_error = first_error.value_or(one.error());
    const auto status = ProcSystem().process_status(id);
    if (!status || !table.files().living_thread(id)) continue;
    round.processes.push_back(unreadable(id, *status));
    warnings.add(id, in_one_line(one.error()));
  }
  if (std::ranges::all_of(round.processes, [](const Process& process) { return process.threads.empty(); }))
    return tl::unexpected(first_error.value_or(Error{"the job has ended"}));
  for (Process& process : round.processes) add_claim(table, process);
  // A process of another job may hold a lock that this one needs, and has a rank of its own.
  for (Process& outsider : outsiders) {
    outsider.rank.reset();
    outsider.membership.reset();
    round.processes.push_back(std::move(outsider));
  }
  assign_roles(round);
  sort_by_rank(round.processes);
  round.warnings = warnings.texts();
  round.hosts.push_back({.name = round.processes.front().host});
  return round;
}

// A rank that a script sets for itself shows only inside the process. Says whether any was found.
bool add_hidden_ranks(const ProcessTable& table, const Snapshot& seen, const LiveReader& reader,
                      std::vector<ProcessId>& processes) {
  const Process& first = seen.processes.front();
  if (!first.rank || !first.membership->world_size || table.variables(*first.pid).claim()) return false;
  std::set<int> ranks;
  for (const Process& process : seen.processes) {
    if (process.rank) ranks.insert(*process.rank);
  }
  const size_t known = processes.size();
  for (const ProcessId id : lookalikes(table, *first.pid)) {
    if (std::ssize(ranks) >= first.membership->world_size || std::ranges::count(processes, id) > 0) continue;
    const auto one = reader.read(id, [](ProcessId) { return true; });
    const Process* other = one ? &one->processes.front() : nullptr;
    if (other != nullptr && other->rank && other->membership->world_size == first.membership->world_size &&
        ranks.insert(*other->rank).second)
      std::ranges::copy(table.tree(id), std::back_inserter(processes));
  }
  return processes.size() > known;
}

}  // namespace

Result<Snapshot> read_local_job(const ProcessTable& table, const std::vector<ProcessId>& processes,
                                const LiveReader& reader, const SamplingPlan& plan) {
  std::vector<ProcessId> members = processes;
  const auto look = [&] { return read_round(table, members, reader); };
  auto seen = look();
  if (seen && add_hidden_ranks(table, *seen, reader, members)) seen = look();
  return std::move(seen).map([&](Snapshot first) {
    std::vector<SampledTarget> job;
    job.push_back({std::move(first), look});
    return take_samples(std::move(job), plan, reader.options.rules_in_use());
  });
}

}  // namespace unknot
