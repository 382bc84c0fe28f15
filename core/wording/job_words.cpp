#include "core/wording/job_words.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "core/wording/frame_words.h"
#include "core/wording/thread_words.h"
#include "core/wording/wait_words.h"
#include "core/wording/work_words.h"

namespace unknot {

std::string ranks_in_words(std::span<const int> ranks) {
  constexpr size_t most_ranges = 6;
  std::vector<int64_t> shown(ranks.begin(), ranks.end());
  std::ranges::sort(shown);
  for (size_t i = 1, ranges = 1; i < shown.size(); ++i) {
    if (shown[i] != shown[i - 1] + 1 && ++ranges > most_ranges) shown.resize(i);
  }
  const size_t more = ranks.size() - shown.size();
  return (ranks.size() == 1 ? "rank " : "ranks ") + number_ranges(shown) +
         (more > 0 ? fmt::format(" and {} more", more) : "");
}

std::string on_host(const Report& report, size_t process) {
  const Text host = report.snapshot.processes[process].host;
  const bool only_host = std::ranges::all_of(report.snapshot.processes,
                                             [&](const Process& other) { return other.host == host; });
  return only_host || host.empty() ? "" : " on " + host.str();
}

std::string rank_on_host(const Report& report, const RankReading& rank) {
  return fmt::format("rank {}{}", rank.rank, on_host(report, rank.process));
}

std::string ranks_with_verb(std::span<const int> ranks, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", ranks_in_words(ranks), ranks.size() == 1 ? one : many);
}

std::string collective_words(const CollectiveWait& wait) {
  return wait.name.empty() ? "a collective" : wait.name.str();
}

std::string call_site(const Report& report, const RankReading& rank) {
  const auto frames = report.thread(*rank.lead).stack.frames();
  if (frames.empty()) return "an unknown place";  // A read without a stop can lose them all.
  const auto& roles = report.reading(*rank.lead).stack->roles;
  const auto merit = [&](size_t i) {
    return std::tuple(frames[i].kind == FrameKind::python, roles[i].user, roles[i].glue.empty());
  };
  size_t best = rank.collective ? std::min(rank.collective->frame + 1, frames.size() - 1) : 0;
  for (size_t i = best; i < frames.size(); ++i) best = merit(i) > merit(best) ? i : best;
  return fmt::format("{} ({})", frame_name(frames[best]), short_location(frames[best], roles[best]));
}

std::string rank_place(const Report& report, const RankReading& rank, size_t width) {
  if (rank.waits_in_work && !waits_on_host(report, rank)) {
    const std::string work =
        rank.collective ? collective_words(*rank.collective) : work_words({.name = rank.oldest_work->name});
    return fmt::format("in {}, with Python at {}", work, call_site(report, rank));
  }
  if (rank.collective)
    return fmt::format("in {} under {}", collective_words(*rank.collective), call_site(report, rank));
  if (rank.awaits_data) return "in its DataLoader under " + call_site(report, rank);
  return "in " + thread_whereabouts(report, *rank.lead, width);
}

std::string rank_whereabouts(const Report& report, const RankReading& rank, size_t width) {
  if (!rank.lead) return rank.knows_works ? queue_words(rank) : "could not be read";
  return (rank.stopped ? "stopped " : "") + rank_place(report, rank, width);
}

std::string job_title(const Report& report, size_t width) {
  const JobReading& job = *report.job;
  const Process& first = report.snapshot.processes[job.ranks.front().process];
  std::unordered_set<Text> hosts;
  size_t workers = 0;
  for (const RankReading& rank : job.ranks) {
    hosts.insert(report.snapshot.processes[rank.process].host);
    workers += rank.workers.size();
  }
  std::string facts = job.absent.empty() ? counted(job.ranks.size(), "rank")
                                         : fmt::format("{} of {} ranks", job.ranks.size(), *job.world_size);
  if (hosts.size() > 1) facts += " on " + counted(hosts.size(), "host");
  if (workers > 0) append_clause(facts, counted(workers, "worker"));
  if (!first.python.empty()) append_clause(facts, "CPython " + first.python.str());
  // What multiprocessing starts has a command line that says nothing.
  const auto launcher = std::ranges::find_if(report.snapshot.processes, [&](const Process& process) {
    return process.pid && process.pid == first.parent && process.host == first.host;
  });
  const bool is_spawned = first.command.find("multiprocessing.") != std::string::npos;
  const Text id = first.membership ? first.membership->job : Text();
  constexpr size_t longest_id = 20;  // torchrun makes up a long one, which nobody knows the job by.
  return titled(id.empty() || id.view().size() > longest_id ? "Job" : "Job " + id.str(),
                is_spawned && launcher != report.snapshot.processes.end() ? launcher->command : first.command,
                facts, width);
}

std::string unseen_ranks_words(const Report& report) {
  const std::vector<int>& unseen = report.job->absent.unseen;
  if (unseen.empty()) return "";
  const std::vector<Host>& hosts = report.snapshot.hosts;
  const auto has_failed = [](const Host& host) { return !host.failure.empty(); };
  const auto failed = static_cast<size_t>(std::ranges::count_if(hosts, has_failed));
  const std::string subject = ranks_with_verb(unseen, "was", "were") + " not seen: ";
  if (failed > 0) {
    const std::string_view name = std::ranges::find_if(hosts, has_failed)->name.view();
    return fmt::format("{}{}{} did not answer", subject, name,
                       failed > 1 ? " and " + counted(failed - 1, "other host") : "");
  }
  if (hosts.empty()) return subject + "no TARGET has " + (unseen.size() == 1 ? "it" : "them");
  return subject + "no other host was asked (see --slurm and --hosts)";
}

}  // namespace unknot
