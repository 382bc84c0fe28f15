#include "core/reading/absent_ranks.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "core/job/limits.h"
#include "core/reading/job_reading.h"

namespace unknot {
namespace {

struct HostRanks {
  int count = 0;
  int first = 0, last = 0;  // The block of ranks that the launcher gave this host, or else those seen.
  std::optional<int> expected;
};

std::unordered_map<Text, HostRanks> ranks_by_host(const Snapshot& snapshot, const JobReading& job) {
  std::unordered_map<Text, HostRanks> hosts;
  for (const RankReading& rank : job.ranks) {
    const Process& process = snapshot.processes[rank.process];
    const Membership membership = process.membership.value_or(Membership());
    HostRanks& host = hosts[process.host];
    if (host.count++ == 0)
      host.first = rank.rank - std::clamp(membership.local_rank.value_or(0), 0, rank.rank);
    host.expected = std::max(host.expected, std::min(membership.local_size, job.world_size));
    host.last = std::max(rank.rank, host.first + host.expected.value_or(1) - 1);
    if (host.expected == job.world_size) host.first = 0;
  }
  // A rank with no sign of other hosts takes the whole job to be on its own.
  const bool has_others = hosts.size() > 1 || snapshot.hosts.size() > 1;
  for (auto& [name, host] : hosts) {
    // With several launchers on a host, none knows how many ranks it has.
    if ((has_others && host.expected == job.world_size) || host.expected < host.count) host.expected.reset();
  }
  return hosts;
}

// Whether ranks that belong to no host with ranks were still looked for.
bool searched_everywhere(const Snapshot& snapshot, const JobReading& job,
                         const std::unordered_map<Text, HostRanks>& hosts) {
  if (std::ranges::any_of(snapshot.hosts, [](const Host& host) { return !host.failure.empty(); }))
    return false;
  std::set<std::string_view> asked;
  for (const Host& host : snapshot.hosts) asked.insert(host.name.view());
  // A host that answered and has no rank has lost them all.
  if (asked.size() > hosts.size()) return true;
  int64_t expected = 0;
  bool knows_hosts = true;
  for (const auto& [name, host] : hosts) {
    expected += host.expected.value_or(0);
    knows_hosts = knows_hosts && host.expected;
  }
  if (knows_hosts) return expected >= job.world_size;
  // Nothing says how the ranks are spread. Whoever asked only one host has probably left others out.
  return asked.size() != 1 || hosts.size() > 1;
}

}  // namespace

AbsentRanks find_absent_ranks(const Snapshot& snapshot, const JobReading& job) {
  if (!job.world_size || *job.world_size > limits::ranks || std::ssize(job.ranks) == *job.world_size)
    return {};
  enum class Sight : uint8_t { unseen, present, gone };
  std::vector<Sight> sights(static_cast<size_t>(*job.world_size));
  for (const RankReading& rank : job.ranks) sights[static_cast<size_t>(rank.rank)] = Sight::present;
  const auto hosts = ranks_by_host(snapshot, job);
  const bool picked_a_few = snapshot.hosts.empty() && std::ssize(job.ranks) * 2 < *job.world_size;
  for (const auto& [name, host] : hosts) {
    if (picked_a_few || host.count >= host.expected.value_or(0)) continue;
    for (int rank = host.first; rank <= std::min(host.last, *job.world_size - 1); ++rank) {
      if (Sight& sight = sights[static_cast<size_t>(rank)]; sight == Sight::unseen) sight = Sight::gone;
    }
  }
  const bool everywhere = !picked_a_few && searched_everywhere(snapshot, job, hosts);
  AbsentRanks absent;
  for (int rank = 0; rank < *job.world_size; ++rank) {
    const Sight sight = sights[static_cast<size_t>(rank)];
    if (sight != Sight::present)
      (sight == Sight::gone || everywhere ? absent.gone : absent.unseen).push_back(rank);
  }
  return absent;
}

}  // namespace unknot
