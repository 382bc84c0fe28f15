// What unknot knows about libraries. docs/rules.md describes each kind of rule.
#pragma once

#include <string>
#include <vector>

#include "core/base/result.h"
#include "core/rules/clue.h"
#include "core/rules/marker.h"
#include "core/rules/pattern.h"
#include "core/snapshot/wait.h"

namespace unknot {

struct GlueRule {
  Text name;
  FramePattern frame;
  bool wrapper = false;  // The frame is named for what it wraps, and may be the only trace of that.
};

struct PoolRule {
  Text name;
  StackPattern idle;
  bool blocked = true;     // False for a pool that spins while it waits.
  bool backend = false;    // Its threads serve the collectives that others call.
  bool transfers = false;  // While one of them computes, a collective's data moves.
};

struct WaitRule {
  WaitKind kind = WaitKind::futex;
  FramePattern frame;
  bool timed = false;
  bool nested = false;    // It takes the GIL for native code, which may hold that already.
  bool is_users = false;  // It is from a file that was given with --rules.
};

// A frame that waits for the workers of a pool. Each path leads from one of its variables to objects, by
// attributes and by "*" for the values of a container: "self._pool.*.pid".
struct WorkersRule {
  Text name;
  FramePattern frame;
  Globs processes;       // To the workers' process ids,
  Globs threads;         // or to their threading.get_ident().
  Globs futures;         // To the futures that they are to complete.
  Globs started_before;  // To the id of a thread that starts right after the first workers.
  Globs task_limit;      // To the number of tasks after which a worker is replaced on purpose.
};

// A frame that waits for threads which a forked child does not have.
struct ForkHazardRule {
  Text name;
  FramePattern frame;
  bool spins = false;  // It waits without sleeping.
};

// A frame that sleeps between tries to lock a file.
struct PolledLockRule {
  FramePattern frame;
  Globs path;      // From one of the frame's variables to the file's name, as in a WorkersRule.
  Globs mentions;  // If given, the Python function must use one of these names.
};

// What the message of an exception or an abort means.
struct MessageRule {
  Globs message;  // An exception's starts with its type and a colon.
  Text text;
  Text remedy;
  bool consequence = false;    // It only reports that another process has failed.
  bool other_threads = false;  // The cause lies in the threads that did not fail.
  bool on_device = false;      // The GPU reported it, so its rank is at fault.
};

// A library for collectives.
struct BackendRule {
  Text name;
  bool on_device = false;  // Its calls only queue work on a GPU, and the thread waits somewhere later.
};

// The first rule of a kind that matches wins. A new kind is a list here and a line in rules.cpp.
struct Rules {
  std::vector<GlueRule> glue;
  std::vector<FramePattern> keep;
  std::vector<FramePattern> eval_loop;
  std::vector<FramePattern> system;
  std::vector<FramePattern> blocking;
  std::vector<FramePattern> installed;
  std::vector<PoolRule> pools;
  std::vector<WaitRule> waits;
  std::vector<FramePattern> releases_gil;
  std::vector<Clue> clues;
  std::vector<MarkerRule> markers;
  std::vector<WorkersRule> workers;
  std::vector<BackendRule> backends;
  Globs inert;  // Python functions that act on nothing, by module and qualified name.
  std::vector<ForkHazardRule> fork_hazards;
  std::vector<PolledLockRule> polled_locks;
  std::vector<MessageRule> messages;
};

// The rules in `files`, and after them the built-in ones.
Result<Rules> load_rules(const std::vector<std::string>& files);

// The built-in ones alone, loaded once.
const Rules& default_rules();

}  // namespace unknot
