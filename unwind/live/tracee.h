// One thread that is stopped for a moment. All calls for it must come from one thread of ours.
#pragma once

#include "system/proc_files.h"

namespace unknot {

class Tracee {
 public:
  enum class State : uint8_t { asked, stopped, gone };

  // Seizes the thread and asks it to stop. On failure, errno says why.
  static std::optional<Tracee> interrupt(ThreadId tid);

  // A thread that calls exec takes over its process's id, and stays traced under that. This asks it to stop.
  static std::optional<Tracee> after_exec(ProcessId process);

  ThreadId tid() const { return tid_; }
  // Does not wait.
  State state();
  // Lets it go on, with any signal that it was about to get. Only its tracer's end frees one that has yet
  // to stop. False if it was not stopped, or has been killed since; `state` then tells of its end.
  bool release();

 private:
  explicit Tracee(ThreadId tid) : tid_(tid) {}

  ThreadId tid_;
  State state_ = State::asked;
  int held_signal_ = 0;
};

// Linux 4.7 gave waitid the flag __WALL, without which it cannot wait for a traced thread.
bool waitid_takes_threads();

// A traced thread that has ended stays until this is called. Any of our threads may call it.
void collect_if_ended(const ProcFiles& files, ProcessId process, ThreadId thread);
// exec waits until the tracer has collected the threads that it killed, and PTRACE_SEIZE waits for exec.
void collect_ended_threads(const ProcFiles& files, ProcessId process);

// Whether the thread sleeps in a system call that a stop could end early, with EINTR or a short count.
bool must_stay_asleep(const ProcFiles& files, ProcessId process, ThreadId thread);

}  // namespace unknot
