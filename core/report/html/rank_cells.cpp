#include "core/report/html/rank_cells.h"

#include <algorithm>
#include <bit>
#include <set>

#include "core/report/limits.h"
#include "core/wording/frame_words.h"
#include "core/wording/job_words.h"
#include "core/wording/thread_words.h"
#include "core/wording/work_words.h"

namespace unknot::html {
namespace {

constexpr size_t blocks_in_grid = 128;

// A cell for each rank that was read or is missing, and one for each run of the others.
std::vector<RankCell> plain_cells(const Report& report) {
  const JobReading& job = *report.job;
  std::set<int> at_fault;
  std::set<int> missing(job.absent.gone.begin(), job.absent.gone.end());
  for (const Finding& finding : report.findings) {
    if (!finding.is_fault()) continue;
    (finding.kind == FindingKind::missing_rank ? missing : at_fault)
        .insert(finding.ranks.begin(), finding.ranks.end());
  }
  std::vector<RankCell> known;
  for (size_t index = 0; index < job.classes.size(); ++index) {
    for (const size_t member : job.classes[index].members) {
      const RankReading& rank = job.ranks[member];
      missing.erase(rank.rank);
      known.push_back({RankCell::Kind::read, rank.rank, rank.rank, index, at_fault.contains(rank.rank),
                       report.snapshot.processes[rank.process].host, &rank});
    }
  }
  for (const int rank : missing) known.push_back({RankCell::Kind::missing, rank, rank});
  std::ranges::sort(known, {}, [](const RankCell& cell) { return std::pair(cell.first, cell.reading); });
  std::vector<RankCell> cells;
  int64_t next = 0;
  for (const RankCell& cell : known) {
    if (cell.first > next) cells.push_back({RankCell::Kind::unread, next, cell.first - 1});
    cells.push_back(cell);
    next = std::max(next, cell.last + 1);
  }
  if (job.world_size > next) cells.push_back({RankCell::Kind::unread, next, *job.world_size - 1});
  return cells;
}

// Ranks that are absent between two of one host belong to that host.
void place_absent_ranks(std::vector<RankCell>& cells) {
  auto last_read = cells.end();
  for (auto cell = cells.begin(); cell != cells.end(); ++cell) {
    if (cell->kind != RankCell::Kind::read) continue;
    if (last_read != cells.end() && last_read->host == cell->host)
      std::for_each(last_read, cell, [&](RankCell& between) { between.host = cell->host; });
    last_read = cell;
  }
}

// Joins neighbours within each block of ranks, where `may_join` allows it.
template <class Predicate>
std::vector<RankCell> joined(const std::vector<RankCell>& cells, int64_t block, Predicate may_join) {
  std::vector<RankCell> result;
  for (const RankCell& cell : cells) {
    if (result.empty() || result.back().first / block != cell.last / block ||
        !may_join(result.back(), cell)) {
      result.push_back(cell);
      continue;
    }
    RankCell& run = result.back();
    run.last = cell.last;
    run.at_fault |= cell.at_fault;
    if (run.host != cell.host) run.host = {};
    if (run.kind != cell.kind || run.rank_class != cell.rank_class) run.kind = RankCell::Kind::mixed;
    if (run.reading == nullptr) run.reading = cell.reading;
  }
  return result;
}

}  // namespace

std::vector<RankCell> rank_cells(const Report& report) {
  std::vector<RankCell> cells = plain_cells(report);
  place_absent_ranks(cells);
  if (cells.size() <= limits::html_rank_cells) return cells;
  const auto ranks = static_cast<uint64_t>(std::max<int64_t>(cells.back().last, 0));
  const auto block = static_cast<int64_t>(std::bit_ceil(ranks / blocks_in_grid + 1));
  cells = joined(cells, block, [](const RankCell& run, const RankCell& cell) {
    return run.kind == cell.kind && run.rank_class == cell.rank_class && run.at_fault == cell.at_fault;
  });
  if (cells.size() <= limits::html_rank_cells) return cells;
  cells = joined(cells, block, [](const RankCell& run, const RankCell& cell) {
    return run.reading != nullptr && cell.reading != nullptr && run.at_fault == cell.at_fault;
  });
  if (cells.size() <= limits::html_rank_cells) return cells;
  return joined(cells, block, [](const RankCell&, const RankCell&) { return true; });
}

std::string rank_activity(const Report& report, const RankReading& rank) {
  std::string text = rank.stopped ? "stopped" : "";
  if (const auto& wait = rank.collective) {
    append_clause(text, "waits in " + collective_words(*wait));
  } else if (rank.waits_in_work || (!rank.lead && rank.knows_works)) {
    append_clause(text, (rank.oldest_work != nullptr ? "waits " : "") + queue_words(rank));
  } else {
    append_clause(text, rank.lead ? thread_activity(report, *rank.lead) : "shows no threads");
  }
  return text;
}

}  // namespace unknot::html
