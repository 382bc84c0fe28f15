#include "core/diagnose/deadlocks.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "core/diagnose/wait_graph.h"
#include "core/wording/frame_words.h"
#include "core/wording/thread_words.h"
#include "core/wording/wait_words.h"

namespace unknot {
namespace {

std::string title_of(const Report& report, ThreadRef ref) { return threads_title(report, {&ref, 1}); }

std::string member_evidence(const Report& report, ThreadRef ref) {
  const Thread& thread = report.thread(ref);
  std::string text =
      fmt::format("{} {}{}", title_of(report, ref), thread.holds_gil == true ? "holds the GIL and " : "",
                  wait_words(report, ref));
  return thread.stack.frames().empty() ? text
                                       : fmt::format("{}, in {}", text, thread_whereabouts(report, ref));
}

std::vector<std::string> assumptions(const Report& report, const StuckThreads& stuck) {
  std::vector<std::string> lines;
  const auto holds_gil = [&](ThreadRef ref) { return report.thread(ref).holds_gil == true; };
  if (stuck.gil_holder_guessed && std::ranges::none_of(stuck.members, holds_gil)) {
    lines.emplace_back(
        "The text does not say who holds the GIL, but no other thread can: each waits for it, has released "
        "it to wait, or runs no Python.");
  } else if (stuck.gil_holder_guessed) {
    lines.emplace_back("The waits are inferred from the frames in the text.");
  }
  if (stuck.blocks_with_gil) {
    lines.emplace_back(
        "Who should end that wait is not recorded, but every thread that could needs the GIL first.");
  } else if (stuck.passed_over > 0) {
    lines.push_back(fmt::format("Taken to be of no help: {}, idle or waiting for the rest of the process.",
                                counted(stuck.passed_over, "other thread")));
  }
  return lines;
}

// All but the summary and the remedy.
Finding finding_of(const Report& report, StuckThreads stuck) {
  Finding finding{.kind = stuck.abandoned ? FindingKind::abandoned_lock : FindingKind::deadlock,
                  .threads = stuck.members};
  std::vector<std::string> inferred = assumptions(report, stuck);
  bool proven = inferred.empty();
  std::vector<std::string> read;
  std::set<std::string_view> bases;
  std::set<int> ranks;
  for (const ThreadRef ref : stuck.members) {
    finding.evidence.push_back(member_evidence(report, ref));
    if (const auto rank = report.process(ref).rank) ranks.insert(*rank);
    for (const Releaser& releaser : report.wait(ref)->releasers) {
      const bool likely = releaser.certainty == Certainty::likely;
      proven &= !likely;
      if (releaser.basis.empty() || !bases.insert(releaser.basis).second) continue;
      (likely ? inferred : read)
          .push_back(fmt::format("{}: {}", likely ? "Inferred" : "Known", releaser.basis));
    }
  }
  finding.certainty = proven ? Certainty::proven : Certainty::likely;
  finding.ranks.assign(ranks.begin(), ranks.end());
  std::ranges::move(inferred, std::back_inserter(finding.evidence));
  std::ranges::sort(stuck.queued);
  if (!stuck.queued.empty())
    finding.evidence.push_back("Queued behind: " + threads_title(report, stuck.queued));
  std::ranges::move(read, std::back_inserter(finding.evidence));
  return finding;
}

std::string deadlock_summary(const Report& report, const StuckThreads& stuck) {
  std::set<size_t> processes;
  for (const ThreadRef ref : stuck.members) processes.insert(ref.process);
  if (processes.size() > 1) return fmt::format("{} processes wait for each other", processes.size());
  if (stuck.blocks_with_gil)
    return "a thread blocks in native code with the GIL held, while another needs the GIL";
  const auto wants_gil = [&](ThreadRef ref) { return report.wait(ref)->kind == WaitKind::gil; };
  if (stuck.members.size() > 1 && std::ranges::all_of(stuck.members, wants_gil))
    return fmt::format("{} threads wait for the GIL, which one of them holds itself", stuck.members.size());
  if (stuck.members.size() > 1) return fmt::format("{} threads wait for each other", stuck.members.size());
  const Wait& wait = *report.wait(stuck.members.front());
  if (wait.kind == WaitKind::join) return "a thread waits for its own end";
  if (wait.kind == WaitKind::future) return "a pool's worker waits for a future that only it could complete";
  if (wait.kind == WaitKind::pipe_write) return "a thread has filled a pipe that only it could read";
  return fmt::format("a thread waits for {}, which it holds itself", awaited_words(wait));
}

std::string_view remedy_for_one(WaitKind kind) {
  switch (kind) {
    case WaitKind::gil:
      return "Take the GIL only where it is not held, or with PyGILState_Ensure, which may be nested. Mixed "
             "pybind11 versions and a second thread state on one thread also cause this.";
    case WaitKind::join: return "Join a thread only from another thread.";
    case WaitKind::pipe_write: return "Read the pipe in another thread, or use a file.";
    case WaitKind::file_lock: return "Lock the file through one descriptor only, or unlock it first.";
    case WaitKind::once:
    case WaitKind::static_initialisation: return "Keep the initialiser from calling what it initialises.";
    default: return "Release the lock before the call that takes it again, or use a recursive one.";
  }
}

std::string_view deadlock_remedy(const Report& report, const StuckThreads& stuck) {
  std::set<WaitKind> kinds;
  for (const ThreadRef ref : stuck.members) kinds.insert(report.wait(ref)->kind);
  const auto has = [&](WaitKind kind) { return kinds.contains(kind); };
  if (kinds.size() == 1 && has(WaitKind::future))
    return "Do not wait in a pool's task for another task of that pool: give the inner ones a pool of their "
           "own.";
  if (stuck.members.size() == 1 || (kinds.size() == 1 && has(WaitKind::gil)))
    return remedy_for_one(*kinds.begin());
  if (has(WaitKind::gil)) {
    return "Release the GIL before this native wait (Py_BEGIN_ALLOW_THREADS, or pybind11's "
           "gil_scoped_release).";
  }
  if (has(WaitKind::pipe_write) && has(WaitKind::child)) {
    return "Read the child's output before waiting for its end: use communicate() instead of wait(), and "
           "empty a multiprocessing queue before join().";
  }
  if (has(WaitKind::pipe_write)) {
    return "Read one pipe while writing the other: use communicate(), or a thread for each pipe.";
  }
  if (has(WaitKind::pipe_read)) {
    return "Flush or close the pipe's writing end before waiting, in every process that has inherited it.";
  }
  if (has(WaitKind::future)) return "Wait for a future only while holding nothing that its task needs.";
  if (has(WaitKind::import_lock)) return "Do not wait for another thread while a module is being imported.";
  if (has(WaitKind::loader_lock)) return "Take no lock and wait for no thread in a library's constructor.";
  if (has(WaitKind::join) || has(WaitKind::child)) {
    return kinds.size() == 1 ? "Let only one side wait for the other's end."
                             : "Release the lock before waiting for the end of the one that needs it.";
  }
  return "Take these locks in the same order everywhere.";
}

Finding deadlock(const Report& report, const StuckThreads& stuck) {
  Finding finding = finding_of(report, stuck);
  finding.summary = deadlock_summary(report, stuck);
  finding.remedy = deadlock_remedy(report, stuck);
  return finding;
}

const Releaser& lost_owner(const Wait& wait) {
  return *std::ranges::find_if(
      wait.releasers, [](const Releaser& releaser) { return releaser.presence != Presence::present; });
}

Finding abandoned_lock(const Report& report, const StuckThreads& stuck) {
  const Wait& wait = *report.wait(stuck.members.front());
  const bool forked = lost_owner(wait).presence == Presence::left_by_fork;
  Finding finding = finding_of(report, stuck);
  finding.summary = fmt::format("{} wait{} for {}, whose owner {}", counted(stuck.members.size(), "thread"),
                                stuck.members.size() == 1 ? "s" : "", awaited_words(wait),
                                forked ? "was left behind by fork" : "has exited");
  finding.remedy = forked
                       ? "Start processes with \"spawn\" or \"forkserver\", or fork before any thread starts."
                       : "Release the lock on every way out of its owner: use `with`, or a scoped guard.";
  return finding;
}

// The workers that one process has forked share its copy of a lock, and so its finding.
using LockKey = std::tuple<std::string_view, std::optional<ProcessId>, size_t, WaitKind,
                           std::optional<Address>, std::string_view>;

LockKey lock_of(const Report& report, ThreadRef waiter) {
  const Wait& wait = *report.wait(waiter);
  const Process& process = report.process(waiter);
  const bool is_inherited =
      lost_owner(wait).presence == Presence::left_by_fork && process.parent && wait.address;
  if (is_inherited)
    return {process.host.view(), process.parent, 0, wait.kind, wait.address, wait.name.view()};
  return {{}, {}, waiter.process, wait.kind, wait.address, wait.name.view()};
}

}  // namespace

std::vector<Finding> find_deadlocks(const Report& report) {
  std::vector<Finding> findings;
  std::map<LockKey, StuckThreads> by_lock;
  for (const StuckThreads& stuck : find_stuck_threads(report)) {
    if (!stuck.abandoned) {
      findings.push_back(deadlock(report, stuck));
      continue;
    }
    const ThreadRef waiter = stuck.members.front();
    StuckThreads& all = by_lock[lock_of(report, waiter)];
    all.abandoned = true;
    all.members.push_back(waiter);
    all.queued.insert(all.queued.end(), stuck.queued.begin(), stuck.queued.end());
  }
  for (const auto& [lock, stuck] : by_lock) findings.push_back(abandoned_lock(report, stuck));
  return findings;
}

}  // namespace unknot
