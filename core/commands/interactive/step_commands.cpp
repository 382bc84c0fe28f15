// `unknot next`, `step` and `finish`. The debugger steps through native lines, and traps do the rest.
#include <fmt/core.h>

#include <ostream>

#include "core/base/file.h"
#include "core/base/scan.h"
#include "core/base/unicode.h"
#include "core/commands/interactive/session.h"
#include "core/commands/interactive/steering_commands.h"
#include "core/commands/interactive/steering_hooks.h"
#include "core/python/values/exceptions.h"
#include "core/wording/frame_words.h"

namespace unknot::limits {
inline constexpr int native_steps = 200;  // Through inlined glue, in one command.
}  // namespace unknot::limits

namespace unknot {
namespace {

// Once the function has returned, its wrapper is no longer folded, and looks like the user's own code.
std::vector<Address> wrappers_around(const Cursor& cursor, size_t start) {
  const ThreadStack& stack = cursor.stack();
  const std::vector<FrameRole> roles = cursor.roles();
  std::vector<Address> wrappers;
  for (size_t i = start + 1; i < roles.size() && roles[i].wrapper && !roles[i].glue.empty(); ++i) {
    if (!is_python(stack.frames[start]) && stack.native(i).cfa != stack.native(start).cfa)
      wrappers.push_back(stack.native(i).cfa);
  }
  return wrappers;
}

class Stepper {
 public:
  Stepper(const Invocation& call, stepping::Control& control, stepping::StepKind kind)
      : debugger_(call.debugger),
        console_(call.console),
        control_(control),
        steering_(control.steering()),
        kind_(kind) {}
  Stepper(const Stepper&) = delete;
  Stepper& operator=(const Stepper&) = delete;
  // After Ctrl-C gdb answers no more, so the traps go at its next stop.
  ~Stepper() { steering_.forget_step(); }

  // False if something else has stopped the program, or it has ended.
  Result<bool> run() {
    const auto cursor = Cursor::open(debugger_);
    const auto selected = cursor.and_then(&Cursor::frame);
    if (!selected) return tl::unexpected(selected.error());
    if (!cursor->process().copy().runtime) return cursor->python_frame().map([](size_t) { return false; });
    const auto start = steppable_frame(*cursor, kind_ == stepping::StepKind::step ? 0 : *selected);
    if (!start) {
      return fail("this thread has no Python frame, and no native frame of your own",
                  "Set a breakpoint with `unknot break`, and continue.");
    }
    const auto rewound = rewound_frame(debugger_);
    if (rewound && rewound->line_follows && kind_ != stepping::StepKind::finish &&
        start == steppable_frame(*cursor, 0)) {
      set_rewound_frame(std::nullopt);
      print_stop(debugger_, {}, console_);
      return true;
    }
    return begin(*cursor, *start).and_then([&] { return go(*cursor, *start); });
  }

 private:
  Result<void> begin(const Cursor& cursor, size_t start) {
    const auto now = moment_in(debugger_);
    if (!now) return fail("the interpreter cannot be read");
    stepping::StepPlan plan = plan_step(cursor, start, kind_);
    if (kind_ == stepping::StepKind::step) {
      auto entries = steering_.user_functions().entries(*now, *cursor.process().debuggee().target);
      plan.function_entries = std::move(entries.addresses);
      for (const Text module : entries.too_large) {
        print_warning(
            console_,
            fmt::format("`step` does not enter {}, which has too many functions. Set a breakpoint there",
                        base_name(module.view())));
      }
    }
    if (now->is_jit_on())
      print_warning(console_,
                    "the JIT is on, so a step may pass over lines. Start the program with PYTHON_JIT=0");
    function_ = frame_name(cursor.stack().frames[start]);
    wrappers_ = wrappers_around(cursor, start);
    thread_state_ = plan.thread_state;
    handled_ = python::handled_exception(now->types, thread_state_);
    return steering_.begin_step(*now, std::move(plan));
  }

  Result<bool> go(const Cursor& cursor, size_t start) {
    const ThreadStack& stack = cursor.stack();
    const auto number = is_python(stack.frames[start]) ? std::nullopt : stack.debuggers_number(start);
    std::optional<stepping::Resume> how = stepping::Resume::run;
    if (kind_ == stepping::StepKind::finish && number) how = stepping::Resume::out_of_frame;
    if (kind_ != stepping::StepKind::finish && is_in_innermost_call(stack, start))
      how = stepping::Resume::over_line;
    for (int count = 0; how && count < limits::native_steps; ++count) {
      auto halt = control_.resume(*how, number.value_or(0));
      // The debugger may lack what its own step needs, and the traps are still there.
      if (!halt && how != stepping::Resume::run) halt = control_.resume(stepping::Resume::run, 0);
      stop_ = steering_.take_stop();
      if (!halt || (!stop_ && !halt->completed)) {
        end();
        return halt.map([&](const stepping::Halt& other) { return console_.out << other.text, false; });
      }
      if (!halt->value.empty()) native_value_ = halt->value;
      how = next_motion(*how);
    }
    report();
    return !stop_ || stop_->breakpoints.empty();
  }

  // Nothing once the step is at its end.
  std::optional<stepping::Resume> next_motion(stepping::Resume last) {
    const stepping::Step* step = steering_.step();
    if (step == nullptr || (stop_ && (!stop_->breakpoints.empty() || !step->end()))) return std::nullopt;
    const bool has_entered = stop_ ? step->end()->kind == stepping::StepEnd::Kind::native_entry
                                   : last == stepping::Resume::into_line;
    if (stop_ && !has_entered) {
      // The frame in which the step began was in a call, and the rest of its line is still to run.
      const bool is_mid_line = step->end()->kind == stepping::StepEnd::Kind::native_return &&
                               step->end()->sp == step->plan().native_start;
      return is_mid_line ? std::optional(stepping::Resume::over_line) : std::nullopt;
    }
    const auto cursor = Cursor::open(debugger_);
    if (!cursor) return std::nullopt;
    const auto frame = steppable_frame(*cursor, 0);
    const bool is_in_own =
        frame && is_in_innermost_call(cursor->stack(), *frame) &&
        (has_entered || std::ranges::count(wrappers_, cursor->stack().native(*frame).cfa) == 0);
    if (is_in_own)
      return *frame == 0 || has_entered || kind_ == stepping::StepKind::finish
                 ? std::nullopt
                 : std::optional(stepping::Resume::over_line);
    // At the start of inlined code a debugger shows the frame around it, until it is asked to step in.
    constexpr int most_inlined = 16;
    if (has_entered && ++steps_in_ <= most_inlined) return stepping::Resume::into_line;
    if (const auto now = moment_in(debugger_)) steering_.await_result(*now);
    return stepping::Resume::run;
  }

  void end() {
    steering_.end_step(control_, moment_in(debugger_).get());
    print_notes(steering_, console_);
  }

  void report() {
    const bool is_done = !stop_ || stop_->ends_step;
    const auto now = moment_in(debugger_);
    std::string outcome = steering_.step() != nullptr ? steering_.step()->outcome() : "";
    if (outcome.empty() && !native_value_.empty()) outcome = "returned " + native_value_;
    end();
    if (is_done && kind_ == stepping::StepKind::finish && !outcome.empty())
      console_.out << printable(function_ + " " + outcome) << '\n';
    if (const Address handled = now ? python::handled_exception(now->types, thread_state_) : Address();
        handled && handled != handled_) {
      const std::string message = python::exception_message(now->types, handled);
      console_.out << "Handling "
                   << printable(python::exception_type_name(*now->types.of(handled)) +
                                (message.empty() ? "" : ": " + message))
                   << '\n';
    }
    print_stop(debugger_, stop_.value_or(stepping::Stop()), console_);
  }

  Debugger& debugger_;
  Console& console_;
  stepping::Control& control_;
  stepping::Steering& steering_;
  stepping::StepKind kind_;
  std::string function_;
  std::vector<Address> wrappers_;
  Address thread_state_;
  Address handled_;  // The exception that was being handled at the start.
  std::optional<stepping::Stop> stop_;
  std::string native_value_;
  int steps_in_ = 0;
};

Result<void> take_steps(const Invocation& call, stepping::StepKind kind) {
  std::string_view rest = call.rest;
  const auto count = rest.empty() ? 1 : take_number(rest);
  if (!count || !rest.empty()) return fail_usage(fmt::format("`{}` is not a number of steps", call.rest));
  const auto held = lock_steering();
  const auto control = control_of(call.debugger);
  if (!control) return tl::unexpected(control.error());
  for (int done = 0; done < *count; ++done) {
    const Result<bool> completed = Stepper(call, **control, kind).run();
    if (!completed) return tl::unexpected(completed.error());
    if (!*completed) break;
  }
  return {};
}

}  // namespace

Result<void> run_next(const Invocation& call) { return take_steps(call, stepping::StepKind::next); }

Result<void> run_step(const Invocation& call) { return take_steps(call, stepping::StepKind::step); }

Result<void> run_finish(const Invocation& call) { return take_steps(call, stepping::StepKind::finish); }

}  // namespace unknot
