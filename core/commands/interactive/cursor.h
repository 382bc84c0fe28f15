// The user's place in the selected thread's merged stack, kept in step with the debugger's selection.
#pragma once

#include "core/commands/interactive/stopped_process.h"
#include "core/reading/stack_reading.h"

namespace unknot {

class Cursor {
 public:
  // Reads the process afresh.
  static Result<Cursor> open(Debugger& debugger);

  const StoppedProcess& process() const { return *process_; }
  const ThreadStack& stack() const { return *stack_; }

  // Fails if the debugger has selected a frame that it only guessed.
  Result<size_t> frame() const;
  Result<size_t> python_frame() const;
  // False if the debugger has no frame that matches, and so keeps its selection.
  bool select(size_t frame);

  std::vector<FrameRole> roles() const;
  // The frames that `unknot bt` does not fold.
  std::vector<size_t> unfolded_frames() const;

 private:
  Cursor(Debugger& debugger, std::shared_ptr<StoppedProcess> process, const ThreadStack& stack)
      : debugger_(&debugger), process_(std::move(process)), stack_(&stack) {}

  ThreadId thread() const { return stack_->merged.thread->native.tid; }

  Debugger* debugger_;
  std::shared_ptr<StoppedProcess> process_;
  const ThreadStack* stack_;
};

}  // namespace unknot
