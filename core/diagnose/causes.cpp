#include "core/diagnose/causes.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/diagnose/activity.h"
#include "core/diagnose/clues.h"
#include "core/diagnose/progress.h"
#include "core/reading/job_reading.h"
#include "core/wording/actor_words.h"

namespace unknot {
namespace {

constexpr size_t most_hops = 3;
constexpr size_t most_workers = 2;

// Where any thread of a process could end a wait, its main thread speaks for it.
std::optional<ActorId> next_in_chain(const Report& report, ActorId id) {
  const WaitGraph& graph = report.graph;
  const Actor& actor = graph[id];
  if (actor.kind == ActorKind::process) {
    const auto main = main_thread(report, actor.process);
    return main ? std::optional(graph.actor_of(*main)) : std::nullopt;
  }
  if (actor.waits_for.empty() || joins_ranks(actor)) return std::nullopt;
  const bool is_one_of_many =
      actor.kind == ActorKind::thread && actor.waits_for.size() > 1 && !actor.needs_all;
  return is_one_of_many ? std::nullopt : std::optional(actor.waits_for.front().to);
}

}  // namespace

std::vector<WaitEdge> chain_from(const Report& report, ThreadRef waiter) {
  std::vector<WaitEdge> chain;
  if (report.graph.size() == 0) return chain;
  ActorId id = report.graph.actor_of(waiter);
  std::set<ActorId> seen{id};
  size_t hops = 0;
  for (auto next = next_in_chain(report, id); next && hops < most_hops && seen.insert(*next).second;
       next = next_in_chain(report, id)) {
    const std::vector<WaitEdge>& edges = report.graph[id].waits_for;
    const auto edge = std::ranges::find(edges, *next, &WaitEdge::to);
    chain.push_back(edge != edges.end() ? *edge : WaitEdge{id, *next, Certainty::likely, false});
    id = *next;
    if (runs_code(report.graph[id])) ++hops;
  }
  return chain;
}

void add_causes(const Report& report, ThreadRef waiter, Finding& finding) {
  Clues(report, waiter).add_python_line(finding.evidence);
  const std::vector<WaitEdge> chain = chain_from(report, waiter);
  for (size_t i = 0; i < chain.size(); ++i) {
    const ActorId id = chain[i].to;
    const Actor& actor = report.graph[id];
    // Every task needs its loop's thread, so only what else it awaits tells anything.
    const bool awaits_more = i + 1 < chain.size() && report.graph[chain[i + 1].to].kind != ActorKind::thread;
    if (actor.kind == ActorKind::task)
      finding.evidence.push_back(
          actor_sentence(report, id, awaits_more ? std::optional(chain[i + 1].to) : std::nullopt) + ".");
    if (actor.kind == ActorKind::thread)
      finding.evidence.push_back(
          fmt::format("{} {}.", actor_title(report, id), what_thread_does(report, actor.thread())));
  }
  finding.edges.insert(finding.edges.end(), chain.begin(), chain.end());
}

bool add_workers(const Report& report, std::span<const size_t> workers, Finding& finding) {
  size_t named = 0;
  bool works = false;
  for (const size_t worker : workers) {
    const auto ref = main_thread(report, worker);
    if (!ref) continue;
    const auto& kernel = report.thread(*ref).kernel;
    const bool stopped = kernel && kernel->state == 'T';
    works = works || progress_of(report, *ref).value_or(Progress()).any();
    if ((!stopped && !report.reading(*ref).idle_in.empty()) || ++named > most_workers) continue;
    finding.evidence.push_back(
        fmt::format("Its worker, process {}, {}.", report.process(*ref).pid.value_or(0),
                    stopped ? "is stopped by a signal" : what_thread_does(report, *ref)));
    add_causes(report, *ref, finding);
    finding.threads.push_back(*ref);
  }
  if (named == 0 && !works && !workers.empty())
    finding.evidence.emplace_back("All its workers are idle, so a batch was lost or never asked for.");
  return works;
}

}  // namespace unknot
