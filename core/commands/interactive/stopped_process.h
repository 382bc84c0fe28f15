// The debugger's process at one stop, with merged stacks that still lead back to its memory and frames.
#pragma once

#include <map>
#include <memory>

#include "core/capture/frame_resolver.h"
#include "core/commands/debugger.h"
#include "core/python/values/types.h"

namespace unknot {

// Unless said otherwise, a frame is its index in `frames`, which is the number that `unknot bt` prints.
struct ThreadStack {
  MergedThread merged;
  std::vector<Frame> frames;
  FrameNumbers numbers;                // By `merged.native`.
  std::vector<size_t> python_numbers;  // By `merged.python`. Empty unless the debugger has those frames too.

  // The debugger's number for it, or for the eval loop that runs it.
  std::optional<size_t> debuggers_number(size_t frame) const;
  // The reverse. An eval loop stands for the innermost Python frame that it runs.
  std::optional<size_t> frame_numbered(size_t debuggers_number) const;
  // The nearest Python frame at or outside `frame`.
  std::optional<size_t> python_frame_for(size_t frame) const;
  // The first of the Python frames that lie directly inside `frame`; itself if there are none.
  size_t first_python_inside(size_t frame) const;
  const python::PythonFrame& python(size_t frame) const { return merged.python[merged.order[frame].index]; }
  const NativeFrame& native(size_t frame) const { return merged.native.frames[merged.order[frame].index]; }
};

class StoppedProcess {
 public:
  static Result<std::shared_ptr<StoppedProcess>> read(Debugger& debugger);
  StoppedProcess(Debuggee debuggee, ProcessCopy copy);

  // Null if there is no such thread.
  const ThreadStack* stack(ThreadId thread);

  const Debuggee& debuggee() const { return debuggee_; }
  const ProcessCopy& copy() const { return copy_; }

 private:
  Debuggee debuggee_;
  ProcessCopy copy_;
  FrameResolver resolver_;
  std::vector<MergedThread> threads_;
  std::map<ThreadId, ThreadStack> stacks_;
};

// Reads values as they are now. The user can change memory without letting the process run.
struct ValueReader {
  ValueReader(Memory& source, const python::Layout& layout) : memory(source), objects(memory, layout) {}

  PageCache memory;
  python::Objects objects;
  python::Types types{objects};
};

// With a module's or a class's variables, but not its __builtins__, __loader__ and the like.
std::vector<Variable> variables_of(const python::PythonFrame& frame, ValueReader& reader);

}  // namespace unknot
