// Everything that is known about some processes at one time: plain data, with no way back to them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/address.h"
#include "core/base/text.h"
#include "core/snapshot/future.h"
#include "core/snapshot/job.h"
#include "core/snapshot/kernel_state.h"
#include "core/snapshot/loop.h"
#include "core/snapshot/plain_lock.h"
#include "core/snapshot/profile.h"
#include "core/snapshot/sample.h"
#include "core/snapshot/signal.h"
#include "core/snapshot/stack.h"
#include "core/snapshot/task.h"
#include "core/snapshot/wait.h"

namespace unknot {

struct Exception {
  static constexpr std::string_view rust_panic = "Rust panic";  // The `type` of one.

  FrameKind language = FrameKind::native;
  Text type;
  std::string message;

  bool operator==(const Exception&) const = default;
};

struct Thread {
  std::optional<ThreadId> tid;
  std::optional<int> number;  // The debugger's, or the pasted text's.
  Text name;                  // Python's name for it, else the kernel's.
  std::optional<bool> holds_gil;
  bool collecting_garbage = false;
  std::optional<bool> daemon;  // As `threading` has it.
  Stack stack;
  StackEnd end = StackEnd::complete;
  Text end_reason;
  std::optional<KernelState> kernel;
  std::optional<Wait> wait;
  std::optional<Exception> exception;  // One that is being raised, or that ended the thread.
  std::optional<Exception> handling;   // A Python exception that it has caught, and is still dealing with.
  bool torn = false;  // It ran while it was read, so its frames and its wait may be from different moments.
  std::optional<CodeActions> actions;  // All that it will still do, if it sleeps in a loop and all is known.
  // A Python exception that is set, and that nothing has caught yet.
  std::optional<Exception> pending_exception;
  int omitted_frames = 0;  // A text's frame numbers show that it leaves this many out.
  bool chained = false;    // In a text: its exception followed from that of the thread before it.
};

// Where in Python a process called fork.
struct ForkSite {
  Text function;
  Text file;
  int line = 0;
};

enum class Origin : uint8_t { live, core, text, flight_recorder };

// An executable or library that the process had mapped, and that we could not find as it was.
struct MissingFile {
  Text path;
  Text build_id;  // In hexadecimal.

  bool operator==(const MissingFile&) const = default;
};

// A process of the job that a signal ended before the snapshot was taken.
struct Death {
  ProcessId pid = 0;
  std::optional<int> rank;
  Text name;
  Text signal;
  double time = 0;
};

struct Process {
  Origin origin = Origin::live;
  std::optional<ProcessId> pid;
  std::optional<ProcessId> parent;
  Text host;
  std::optional<int> rank;
  std::string command;
  Text python;  // "3.12.1"
  bool free_threaded = false;
  Text interpreter_module;  // The file name of the executable or library that holds the interpreter.
  bool all_threads = true;  // False if the source may show only some, as a plain `bt` does.
  std::optional<Signal> signal;
  std::vector<Thread> threads;
  std::optional<double> time;              // When a live process was read, in seconds since 1970.
  std::vector<Sample> samples;             // Those after the first, which `threads` is.
  std::string debugger_target;             // The id or core by which the shell opened it, if any.
  std::optional<std::vector<Task>> tasks;  // Nothing unless they were read.
  std::optional<Membership> membership;
  std::vector<ProcessGroup> process_groups;
  std::vector<MissingFile> missing_files;
  bool unstopped = false;  // It was read while it ran.
  std::vector<Future> futures;
  std::vector<WorkerPool> pools;
  bool forked = false;                 // It has not called exec since the fork that made it.
  std::vector<PlainLock> plain_locks;  // Those that a thread waits for.
  std::vector<PythonLoop> loops;  // Only if they were asked for. They are not saved, since they hold values.
  std::optional<int64_t> main_thread_sleeps;  // Of a rank: how often it has gone to sleep.
  std::optional<Profile> profile;
  std::vector<Death> deaths;  // Of its children, as `unknot run` saw them.
  // These two are read only in a forked process.
  bool had_threads = false;  // It, or its parent before the fork, has started a thread.
  std::optional<ForkSite> fork_site;
  std::string error_line;        // In a text: a line that reports an error, and belongs to no stack.
  bool handles_signals = false;  // It catches one that programs use to wake themselves. Unknown in a core.
  // Of a rank without counters: a hash of its main thread's Python frames, to compare samples by.
  std::optional<int64_t> python_state;
};

struct Snapshot {
  std::vector<Process> processes;
  std::vector<std::string> warnings;
  std::vector<Host> hosts;  // Those that were searched for all the processes of a job.
};

void append(Snapshot& all, Snapshot part);

// Whether `unknot record` made it, or a part of it.
bool is_recording(const Snapshot& snapshot);
inline bool is_recording(const Process& process) { return process.profile && !process.profile->is_history; }

// A thread of a snapshot, by its indices.
struct ThreadRef {
  size_t process = 0;
  size_t thread = 0;

  auto operator<=>(const ThreadRef&) const = default;
};

}  // namespace unknot
