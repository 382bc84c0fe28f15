// What a step must watch, from the merged stack at its start.
#include <algorithm>

#include "core/base/file.h"
#include "core/commands/interactive/steering_commands.h"

namespace unknot {
namespace {

// Inlined calls and inferred tail calls share the stack pointer of the real frame that follows them.
std::optional<stepping::ReturnPoint> return_point_at(const ThreadStack& stack, Address sp) {
  const std::vector<NativeFrame>& frames = stack.merged.native.frames;
  const auto real = std::ranges::find(frames.rbegin(), frames.rend(), sp, &NativeFrame::sp);
  if (real == frames.rend() || sp == frames.front().sp) return std::nullopt;
  return stepping::ReturnPoint{real->pc, sp};
}

std::optional<stepping::ReturnPoint> return_from_eval_loop(const ThreadStack& stack, size_t python_frame) {
  for (size_t index = python_frame; index < stack.frames.size(); ++index) {
    if (stack.frames[index].eval_loop) return return_point_at(stack, stack.native(index).cfa);
  }
  return std::nullopt;
}

Address state_that_runs(const ThreadStack& stack, const std::vector<Address>& frames) {
  for (const python::ThreadState* state : stack.merged.states) {
    if (frames.empty() ||
        std::ranges::count(state->stack.frames, frames.front(), &python::PythonFrame::address) > 0)
      return state->address;
  }
  return {};
}

}  // namespace

bool is_in_innermost_call(const ThreadStack& stack, size_t frame) {
  return !is_python(stack.frames[frame]) && stack.native(frame).sp == stack.merged.native.frames.front().sp;
}

stepping::StepPlan plan_step(const Cursor& cursor, size_t start, stepping::StepKind kind) {
  const ThreadStack& stack = cursor.stack();
  const python::Runtime& runtime = *cursor.process().copy().runtime;
  const std::vector<FrameRole> roles = cursor.roles();
  const bool starts_in_python = is_python(stack.frames[start]);
  stepping::StepPlan plan{.kind = kind, .thread = stack.merged.thread->native.tid};
  if (!starts_in_python) plan.native_start = stack.native(start).sp;
  if (kind == stepping::StepKind::finish && starts_in_python && runtime.layout.minor <= 10)
    plan.result_point = return_from_eval_loop(stack, start);

  bool seeks_result = kind == stepping::StepKind::finish && !starts_in_python;
  bool follows_interpreter = false;
  std::optional<stepping::ReturnPoint> glue;  // Where the interpreter last returns to other code.
  for (size_t index = start; index < stack.frames.size(); ++index) {
    const Frame& frame = stack.frames[index];
    if (is_python(frame)) {
      plan.frames.push_back(stack.python(index).address);
      follows_interpreter = true;
      continue;
    }
    // Generated wrappers lie in the user's files too, but are folded.
    const bool is_users = roles[index].user && roles[index].glue.empty() && frame.line > 0;
    const bool is_interpreter = !is_users && frame.module == base_name(runtime.module.view());
    const auto point = return_point_at(stack, stack.native(index).sp);
    if (std::exchange(follows_interpreter, is_interpreter) && !is_interpreter) glue = point;
    if (is_interpreter && std::exchange(seeks_result, false)) plan.result_point = point;
    if (!is_users || !point || (kind == stepping::StepKind::finish && point->sp == plan.native_start))
      continue;
    seeks_result = false;
    // The debugger's own `finish` stops there, and only that knows the type of the result.
    if (kind == stepping::StepKind::finish && !starts_in_python && stack.debuggers_number(start) &&
        point->sp == stack.native(start).cfa)
      continue;
    plan.returns.push_back({*point});
    if (const auto before = std::exchange(glue, std::nullopt)) plan.returns.push_back({*before, true});
  }
  plan.thread_state = state_that_runs(stack, plan.frames);
  return plan;
}

}  // namespace unknot
