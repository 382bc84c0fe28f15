#include "core/wording/deadlock_words.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/wording/actor_words.h"
#include "core/wording/frame_words.h"
#include "core/wording/limits.h"
#include "core/wording/task_words.h"
#include "core/wording/thread_words.h"
#include "core/wording/wait_words.h"

namespace unknot {
namespace {

// Who is in a finding, and by what kinds of wait.
struct Members {
  Members(const Report& report, const Finding& finding) {
    std::set<ActorId> seen;
    for (const WaitEdge& edge : finding.edges) {
      if (!seen.insert(edge.from).second) continue;
      const Actor& actor = report.graph[edge.from];
      kinds.insert(actor.kind);
      if (runs_code(actor)) first_edges.push_back(edge);
      if (actor.kind == ActorKind::task) ++tasks;
      if (actor.kind == ActorKind::task && report.task(actor).greenlet) has_greenlet = true;
      if (actor.kind == ActorKind::task && report.graph[edge.to].kind == ActorKind::thread)
        blocks_loop = true;
      if (actor.kind == ActorKind::future)
        blocks_loop |=
            report.snapshot.processes[actor.process].futures[actor.index].state == FutureState::scheduled;
      if (actor.kind != ActorKind::thread) continue;
      threads.push_back(actor.thread());
      processes.insert(actor.process);
      if (const Wait* wait = report.wait(actor.thread())) waits.insert(wait->kind);
    }
  }

  std::string_view task_noun() const { return has_greenlet ? "greenlet" : "asyncio task"; }

  std::vector<WaitEdge> first_edges;  // Of each thread and task.
  std::vector<ThreadRef> threads;
  size_t tasks = 0;
  bool has_greenlet = false;
  bool blocks_loop = false;  // One of the threads should be running an event loop.
  std::set<size_t> processes;
  std::set<ActorKind> kinds;
  std::set<WaitKind> waits;
};

std::string summary_with_tasks(const Report& report, const Members& members) {
  if (members.blocks_loop && members.threads.size() == 1)
    return "an event loop's thread waits for a coroutine that only it could run";
  if (members.blocks_loop)
    return fmt::format("{} threads wait for each other, and one of them blocks an event loop",
                       members.threads.size());
  if (!members.threads.empty())
    return fmt::format("{} and {} wait for each other", counted(members.tasks, members.task_noun()),
                       counted(members.threads.size(), "thread"));
  const bool has_lock = members.kinds.contains(ActorKind::lock);
  if (members.tasks > 1)
    return fmt::format("{} {} each other", counted(members.tasks, members.task_noun()),
                       has_lock || members.has_greenlet ? "wait for" : "await");
  if (!has_lock)
    return members.has_greenlet ? "a greenlet waits for its own end" : "an asyncio task awaits itself";
  const Task& task = report.task(report.graph[members.first_edges.front().from]);
  return fmt::format("{} waits for {}, which it holds itself",
                     members.has_greenlet ? "a greenlet" : "an asyncio task", lock_words(*task.lock));
}

std::string deadlock_summary(const Report& report, const Finding& finding, const Members& members) {
  if (members.processes.size() > 1)
    return fmt::format("{} processes wait for each other", members.processes.size());
  if (finding.about_tasks) return summary_with_tasks(report, members);
  if (std::ranges::count(finding.assumptions, AssumptionKind::releasers_need_gil, &Assumption::kind) > 0)
    return "a thread blocks in native code with the GIL held, while another needs the GIL";
  const size_t count = members.threads.size();
  if (count > 1 && members.waits == std::set{WaitKind::gil})
    return fmt::format("{} threads wait for the GIL, which one of them holds itself", count);
  if (count > 1) return fmt::format("{} threads wait for each other", count);
  const Wait& wait = *report.wait(members.threads.front());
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

std::string_view remedy_with_tasks(const Members& members) {
  if (members.has_greenlet)
    return members.kinds.contains(ActorKind::lock)
               ? "Take these locks in the same order everywhere, and each only once."
               : "One of them must finish without joining the next.";
  if (members.blocks_loop)
    return "Never block an event loop's thread: await the coroutine there, or move the blocking call to "
           "asyncio.to_thread.";
  if (!members.threads.empty())
    return "A thread that a task awaits must not wait for that task, or for anything that the task holds: "
           "return the result to the task instead.";
  if (!members.kinds.contains(ActorKind::lock))
    return "One of them must finish without awaiting the next: pass its result on through a queue or a "
           "future.";
  return members.tasks == 1
             ? "asyncio's locks are not recursive: release it before the call that takes it again."
             : "Take these locks in the same order everywhere, and hold none while awaiting a task that "
               "needs it.";
}

std::string_view deadlock_remedy(const Finding& finding, const Members& members) {
  const std::set<WaitKind>& kinds = members.waits;
  const auto has = [&](WaitKind kind) { return kinds.contains(kind); };
  if (finding.about_tasks) return remedy_with_tasks(members);
  if (members.kinds.contains(ActorKind::collective) || members.kinds.contains(ActorKind::work))
    return "Hold no lock during a collective that another rank needs on its way there.";
  if (kinds.size() == 1 && has(WaitKind::future))
    return "Do not wait in a pool's task for another task of that pool: give the inner ones a pool of their "
           "own.";
  if (members.threads.size() == 1 || (kinds.size() == 1 && has(WaitKind::gil)))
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
  if (has(WaitKind::socket))
    return "Let one side send first, flush what it has buffered, and give each receive a timeout.";
  if (has(WaitKind::future)) return "Wait for a future only while holding nothing that its task needs.";
  if (has(WaitKind::import_lock)) return "Do not wait for another thread while a module is being imported.";
  if (has(WaitKind::loader_lock)) return "Take no lock and wait for no thread in a library's constructor.";
  if (has(WaitKind::join) || has(WaitKind::child)) {
    return kinds.size() == 1 ? "Let only one side wait for the other's end."
                             : "Release the lock before waiting for the end of the one that needs it.";
  }
  return "Take these locks in the same order everywhere.";
}

// One thread waits for a Lock that it holds, while its event loop has suspended tasks.
bool blocks_own_loop(const Report& report, const Members& members) {
  if (members.threads.size() != 1 || members.tasks > 0 || members.waits != std::set{WaitKind::python_lock})
    return false;
  const ThreadRef ref = members.threads.front();
  const auto& tasks = report.process(ref).tasks;
  return tasks && std::ranges::any_of(*tasks, [&](const Task& task) {
           return task.tid == report.thread(ref).tid && task.state != TaskState::running;
         });
}

void word_abandoned_lock(const Report& report, Finding& finding) {
  const Wait& wait = *report.wait(finding.threads.front());
  const bool forked = std::ranges::count(wait.releasers, Presence::left_by_fork, &Releaser::presence) > 0;
  const bool is_plain = wait.kind == WaitKind::python_lock;
  finding.summary = fmt::format("{} wait{} for {}, {}", counted(finding.threads.size(), "thread"),
                                finding.threads.size() == 1 ? "s" : "", awaited_words(wait),
                                forked     ? "whose owner was left behind by fork"
                                : is_plain ? "which was never released"
                                           : "whose owner has exited");
  finding.remedy =
      forked     ? "Start processes with \"spawn\" or \"forkserver\", or fork before any thread starts."
      : is_plain ? "An exception or a `return` probably skipped release(). Take the lock with `with`, or "
                   "release it in a `finally` block."
                 : "Release the lock on every way out of its owner: use `with`, or a scoped guard.";
}

void add_members(const Report& report, const Members& members, Finding& finding) {
  constexpr size_t most_threads = 16;
  size_t tasks = 0, threads = 0;
  for (const WaitEdge& edge : members.first_edges) {
    const bool is_task = report.graph[edge.from].kind == ActorKind::task;
    if (is_task ? ++tasks <= limits::tasks_named : ++threads <= most_threads)
      finding.evidence.push_back(actor_sentence(report, edge.from, edge.to));
  }
  if (threads > most_threads)
    finding.evidence.push_back(
        fmt::format("and {} more, which `unknot threads` lists", threads - most_threads));
  if (tasks > limits::tasks_named)
    finding.evidence.push_back(
        fmt::format("and {} more, which `unknot tasks` lists", tasks - limits::tasks_named));
}

// How the owners of this certainty are known.
void add_bases(const Report& report, const Members& members, Certainty certainty, Finding& finding) {
  std::set<std::string_view> told;
  for (const ThreadRef ref : members.threads) {
    const Wait* wait = report.wait(ref);
    for (const Releaser& releaser :
         wait != nullptr ? std::span(wait->releasers) : std::span<const Releaser>()) {
      if (releaser.certainty == certainty && !releaser.basis.empty() && told.insert(releaser.basis).second)
        finding.evidence.push_back((certainty == Certainty::likely ? "Inferred: " : "Known: ") +
                                   releaser.basis);
    }
  }
}

}  // namespace

void put_into_words(const Report& report, Finding& finding) {
  const Members members(report, finding);
  if (finding.kind == FindingKind::abandoned_lock) {
    word_abandoned_lock(report, finding);
  } else {
    finding.summary = deadlock_summary(report, finding, members);
    finding.remedy = blocks_own_loop(report, members)
                         ? "If another task holds this lock across an `await`, use asyncio.Lock (for a "
                           "greenlet, gevent.lock). Otherwise "
                           "release it before taking it again."
                         : deadlock_remedy(finding, members);
  }
  add_members(report, members, finding);
  for (const Assumption& assumption : finding.assumptions)
    finding.evidence.push_back(assumption_words(report, assumption));
  add_bases(report, members, Certainty::likely, finding);
  if (members.kinds.contains(ActorKind::lock))
    finding.evidence.emplace_back(
        members.has_greenlet
            ? "Inferred: a greenlet holds a lock inside `with`"
            : "Inferred: a task holds a lock inside `async with`, or between acquire() and release()");
  if (!finding.queued.empty())
    finding.evidence.push_back("Queued behind: " + threads_title(report, finding.queued));
  add_bases(report, members, Certainty::proven, finding);
}

std::string more_cycles_words(size_t count) { return "The process has " + counted(count, "more such cycle"); }

}  // namespace unknot
