#include "core/stepping/step.h"

#include <algorithm>

#include "core/python/locals.h"
#include "core/python/values/repr.h"

namespace unknot::stepping {
namespace {

using Ending = std::optional<StepEnd::Kind>;

constexpr std::string_view eval_loop = "_PyEval_EvalFrameDefault";

bool is_generator_code(const Moment& now, Address code) {
  constexpr uint64_t generator_or_coroutine = 0x20 | 0x80 | 0x200;
  return (now.objects.get(code, now.layout.code_flags).value_or(0) & generator_or_coroutine) != 0;
}

bool has_handler(Moment& now, Address frame) {
  const auto lines = CodeLines::read(now, now.code_of(frame));
  const auto instruction = lines ? lines->place_at(now.offset_in(frame)).instruction : std::nullopt;
  // From 3.12 on every generator has one, which only turns StopIteration into an error.
  const auto handler = instruction ? (*lines)[*instruction].handler : std::nullopt;
  return handler && !lines->is(*handler, "CALL_INTRINSIC_1");
}

std::string returned(Moment& now, Address value) {
  return "returned " + python::repr(now.types, value, python::report_repr);
}

}  // namespace

Step::Step(Moment& now, StepPlan plan)
    : plan_(std::move(plan)), has_left_start_(plan_.native_start), awaits_result_(plan_.native_start) {
  track(now, plan_.kind == StepKind::step ? now.frames_of(plan_.thread_state) : plan_.frames);
  note_front(now);
  is_exception_known_ = !plan_.native_start && !now.pending_exception_text(plan_.thread_state).empty();
}

void Step::track(Moment& now, std::span<const Address> frames) {
  if (plan_.kind == StepKind::step) frames = frames.first(std::min<size_t>(frames.size(), 1));
  for (const Address frame : frames) {
    // A starting eval loop of 3.11 or 3.12 has no frame yet, but whatever was on the stack.
    if (frame.value() % word_bytes != 0 || !now.memory.read<Address>(frame)) return;
    const Address code = now.code_of(frame);
    frames_.push_back({frame, code, now.offset_in(frame), is_generator_code(now, code)});
  }
}

void Step::note_front(Moment& now) {
  lines_ = frames_.empty() ? nullptr : CodeLines::read(now, frames_.front().code);
  place_ = lines_ ? lines_->place_at(frames_.front().offset) : FramePosition();
  may_unwind_ = is_exception_known_ = awaits_traceback_ = is_about_to_return_ = false;
}

// Whether it is a generator or coroutine that has not ended.
bool Step::is_front_alive(const Moment& now) const {
  const python::Layout& layout = now.layout;
  const Tracked& front = frames_.front();
  if (!front.is_generator || now.code_of(front.address) != front.code) return false;
  if (!layout.generator_executing)
    return static_cast<bool>(now.objects.pointer(front.address, layout.frame_stack_end));
  const auto state = layout.frame_state ? now.objects.get_signed(front.address, layout.frame_state)
                                        : now.objects.get_signed(front.address - layout.generator_frame.value,
                                                                 layout.generator_state);
  return state && *state <= static_cast<int64_t>(layout.generator_executing.value);
}

// As a frame ends, the interpreter reads its link to the caller. 3.11 may not, but then drops its function.
Trap Step::exit_watch(const Moment& now) const {
  const bool by_function = now.layout.frame_function && !frames_.front().is_generator;
  return {Trap::Kind::access,
          frames_.front().address + (by_function ? now.layout.frame_function : now.layout.frame_previous),
          word_bytes};
}

void Step::note_exit(Moment& now) {
  const Address frame = frames_.front().address;
  // Up to 3.10 each frame has an eval loop of its own, which returns the value.
  if (plan_.result_point) awaits_result_ = now.innermost_frame() == frame || awaits_result_;
  if (const std::string exception = now.pending_exception_text(plan_.thread_state); !exception.empty()) {
    outcome_ = "raised " + exception;
    return;
  }
  const auto at =
      lines_ && !plan_.result_point ? lines_->place_at(now.offset_in(frame)).instruction : std::nullopt;
  if (!at || outcome_.starts_with("returned")) return;
  if ((*lines_)[*at].operation != python::Operation::return_value) {
    // The compiler may read the link before it records the instruction that returns.
    is_about_to_return_ = lines_->returns_after(*at);
    return;
  }
  if (lines_->is(*at, "RETURN_CONST")) {
    const size_t index = (*lines_)[*at].argument;
    const auto constants = now.objects.tuple_items(
        now.objects.pointer(frames_.front().code, now.layout.code_constants), index + 1);
    if (index < constants.size()) outcome_ = returned(now, constants[index]);
  } else {
    const python::PythonFrame ending{frame, now.codes.read(frames_.front().code)};
    if (ending.code) outcome_ = returned(now, python::Locals(now.objects).stack_slot(ending, 0));
  }
}

void Step::read_result(Moment& now) {
  awaits_result_ = false;
  has_result_ = true;
  const Address value = now.control.register_value(RegisterRole::result);
  if (const std::string exception = now.pending_exception_text(plan_.thread_state); !exception.empty()) {
    outcome_ = "raised " + exception;
  } else if (now.types.of(value) != nullptr) {
    outcome_ = returned(now, value);
  }
}

void Step::await_result(Moment& now) {
  if (!plan_.result_point) return;
  const Address sp = now.control.register_value(RegisterRole::stack_pointer);
  awaits_result_ = sp < plan_.result_point->sp;
  if (sp == plan_.result_point->sp) read_result(now);
}

Ending Step::on_instruction(Moment& now, const Trap& trap) {
  if (std::ranges::binary_search(plan_.function_entries, trap.address)) return StepEnd::Kind::native_entry;
  const Address sp = now.control.register_value(RegisterRole::stack_pointer);
  const auto is_here = [&](const ReturnPoint& point) { return point.pc == trap.address && point.sp == sp; };
  // A generator that is resumed from elsewhere returns through the same code, at another depth.
  const bool may_have_moved = !has_left_start_ && !frames_.empty() && frames_.front().is_generator;
  if (awaits_result_ && plan_.result_point && plan_.result_point->pc == trap.address &&
      (may_have_moved || is_here(*plan_.result_point)))
    read_result(now);
  // The calls inside a native frame may return to the same place, and must not all be slowed down.
  constexpr int most_other_returns = 100;
  if (plan_.result_point && plan_.result_point->pc == trap.address && plan_.native_start &&
      sp < plan_.native_start && ++other_returns_ > most_other_returns)
    awaits_result_ = false;
  if (may_have_moved && plan_.kind != StepKind::step && is_front_alive(now)) return std::nullopt;
  const bool ends = std::ranges::any_of(plan_.returns, [&](const NativeReturn& each) {
    return is_here(each.point) &&
           (!each.only_with_exception || !now.pending_exception_text(plan_.thread_state).empty());
  });
  return ends ? Ending(StepEnd::Kind::native_return) : std::nullopt;
}

void Step::follow_outwards(Moment& now, const std::vector<Address>& chain, bool is_front_hit) {
  const auto find = [&](const Tracked& frame) {
    return now.code_of(frame.address) == frame.code ? std::ranges::find(chain, frame.address) : chain.end();
  };
  const auto front = find(frames_.front());
  const bool is_generator = frames_.front().is_generator;
  if (front != chain.end() && !is_generator) return;
  // A generator has a new caller each time that it is resumed, and none in between.
  if (front != chain.end() || is_front_alive(now)) {
    frames_.resize(1);
    if (front != chain.end() || is_front_hit)
      track(now, {front != chain.end() ? front + 1 : chain.begin(), chain.end()});
    return;
  }
  // The compiler may make a callee the current frame before it links that to its caller. A frame that has
  // ended shows by its caller running, or by a new one in its place.
  const Address address = frames_.front().address;
  const bool is_replaced = now.code_of(address) != frames_.front().code || !lines_ ||
                           lines_->is_at_start(lines_->place_at(now.offset_in(address)));
  if (is_front_hit && !is_generator && !is_replaced && !outcome_.starts_with("returned")) return;
  has_left_start_ = true;
  frames_.erase(frames_.begin(), std::ranges::find_if(frames_, [&](const Tracked& each) {
                  return find(each) != chain.end();
                }));
  if (frames_.empty() && is_generator) track(now, chain);
  note_front(now);
}

Ending Step::advance_front(Moment& now, const std::vector<Address>& chain, Stop& stop) {
  const Address frame = frames_.front().address;
  const auto before = place_.instruction;
  const std::vector<size_t> starts = lines_->advance(place_, now.offset_in(frame));
  if (!starts.empty()) {
    stop.rewind = lines_->rewind(frame, place_, starts);
    return StepEnd::Kind::line;
  }
  may_unwind_ = place_.instruction == before;
  if (!may_unwind_ && !place_.restored) is_exception_known_ = awaits_traceback_ = false;
  // No line would follow an exception that nothing catches, and the program would just end.
  if (!may_unwind_ || is_exception_known_ || now.pending_exception_text(plan_.thread_state).empty())
    return std::nullopt;
  is_exception_known_ = true;
  if (std::ranges::any_of(chain, [&](Address each) { return has_handler(now, each); })) return std::nullopt;
  // From 3.11 on it may only have left a callee, and native code in between may still clear it.
  awaits_traceback_ = now.layout.minor >= 11;
  return awaits_traceback_ ? std::nullopt : Ending(StepEnd::Kind::exception);
}

Ending Step::on_watch(Moment& now, const Trap& trap, Stop& stop) {
  const bool is_exit = !frames_.empty() && trap == exit_watch(now);
  const bool is_front_hit =
      is_exit || (!frames_.empty() && trap == now.instruction_watch(frames_.front().address));
  if (now.thread() != plan_.thread) {
    if (plan_.kind == StepKind::step || !is_front_hit || now.innermost_frame() != frames_.front().address)
      return std::nullopt;
    plan_.thread = now.thread();
    plan_.thread_state = now.thread_state();
  }
  const std::vector<Address> chain = now.frames_of(plan_.thread_state);
  const auto is_front_innermost = [&] {
    return !frames_.empty() && !chain.empty() && chain.front() == frames_.front().address &&
           now.code_of(chain.front()) == frames_.front().code;
  };
  if (plan_.kind == StepKind::step && !is_front_innermost()) {
    frames_.clear();
    track(now, chain);
    note_front(now);
    return std::nullopt;
  }
  if (frames_.empty()) return std::nullopt;
  if (plan_.kind == StepKind::finish && is_front_hit && !has_left_start_) note_exit(now);
  if (plan_.kind != StepKind::step) follow_outwards(now, chain, is_front_hit);
  if (!is_front_innermost()) return std::nullopt;
  if (plan_.kind != StepKind::finish) return lines_ ? advance_front(now, chain, stop) : std::nullopt;
  const bool is_back =
      has_left_start_ && trap == now.instruction_watch(frames_.front().address) &&
      (has_result_ || now.control.register_value(RegisterRole::stack_pointer) > plan_.native_start);
  return is_back ? Ending(StepEnd::Kind::returned) : std::nullopt;
}

void Step::on_trap(Moment& now, const Trap& trap, Stop& stop) {
  Ending ending;
  if (trap.is_watchpoint()) {
    ending = on_watch(now, trap, stop);
  } else if (now.thread() != plan_.thread) {
    return;
  } else if (trap.kind == Trap::Kind::instruction) {
    ending = on_instruction(now, trap);
  } else if (trap.function == eval_loop) {
    plan_.thread_state = now.thread_state();
  } else if (awaits_traceback_ && now.innermost_frame() == frames_.front().address) {
    ending = StepEnd::Kind::exception;
  }
  if (!ending) return;
  end_ = {*ending, now.control.register_value(RegisterRole::stack_pointer)};
  stop.ends_step = true;
}

void Step::add_wishes(const Moment& now, std::vector<Wish>& wishes) const {
  const auto wish = [&](const Trap& trap) { wishes.push_back({trap, Need::step}); };
  for (const Address entry : plan_.function_entries) wish(Trap::at_instruction(entry));
  for (const NativeReturn& each : plan_.returns) wish(Trap::at_instruction(each.point.pc));
  if (awaits_result_ && plan_.result_point) wish(Trap::at_instruction(plan_.result_point->pc));
  if (plan_.kind == StepKind::step) {
    // A native thread gets its state only as it calls into Python.
    if (!plan_.thread_state) return wish(Trap::at_function(eval_loop));
    std::ranges::for_each(now.call_watches(plan_.thread_state), wish);
  }
  if (frames_.empty()) return;
  const bool awaits_exit = plan_.kind == StepKind::finish && !has_left_start_;
  if (awaits_traceback_) wish(Trap::at_function(traceback_adder));
  wish(awaits_exit && !is_about_to_return_ ? exit_watch(now)
                                           : now.instruction_watch(frames_.front().address));
  const bool may_leave = awaits_exit || plan_.kind == StepKind::next;
  if (frames_.size() > 1 && may_leave) wish(now.instruction_watch(frames_[1].address));
  // Up to 3.7 a `return` closes its loop's generator, and so the caller may have no instruction left.
  if (frames_.size() > 2 && may_leave && now.layout.minor <= 7)
    wishes.push_back({now.instruction_watch(frames_[2].address), Need::spare});
  // Up to 3.10 the exception is put aside while its traceback grows, and shows again only as the frame ends.
  if (may_unwind_ && now.layout.minor <= 10) wishes.push_back({exit_watch(now), Need::spare});
}

}  // namespace unknot::stepping
