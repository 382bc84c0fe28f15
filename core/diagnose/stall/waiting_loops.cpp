#include "core/diagnose/stall/waiting_loops.h"

#include <algorithm>

#include "core/diagnose/clues.h"
#include "core/diagnose/heartbeats.h"

namespace unknot {
namespace {

const LoopVariable* variable_of(const PythonLoop& loop, Text name) {
  const auto found = std::ranges::find(loop.variables, name, &LoopVariable::name);
  return found != loop.variables.end() ? &*found : nullptr;
}

bool consists_of(std::string_view text, std::string_view characters) {
  return !text.empty() && text.find_first_not_of(characters) == std::string_view::npos;
}

}  // namespace

WaitingLoops::WaitingLoops(const Process& process, const Rules& rules) : rules_(rules) {
  for (const PythonLoop& loop : process.loops)
    by_place_[{loop.file.view(), loop.function.view(), loop.line}].push_back(&loop);
}

std::span<const PythonLoop* const> WaitingLoops::loops_at(const Frame& frame) const {
  const auto found = by_place_.find({frame.file.view(), frame.function.view(), frame.line});
  return is_python(frame) && found != by_place_.end() ? found->second : std::span<const PythonLoop* const>();
}

bool WaitingLoops::only_waits(const PythonLoop& loop) const {
  return loop.actions && loop.actions->outputs.empty() && calls_are_inert(*loop.actions, rules_);
}

std::span<const PythonLoop* const> WaitingLoops::innermost_loops(std::span<const Frame> frames) const {
  const auto looping =
      std::ranges::find_if(frames, [&](const Frame& frame) { return !loops_at(frame).empty(); });
  return looping != frames.end() ? loops_at(*looping) : std::span<const PythonLoop* const>();
}

bool WaitingLoops::is_polling_loop(std::span<const Frame> frames) const {
  const auto loops = innermost_loops(frames);
  return !loops.empty() &&
         std::ranges::all_of(loops, [&](const PythonLoop* loop) { return only_waits(*loop); });
}

bool WaitingLoops::is_empty_loop(std::span<const Frame> frames) const {
  return is_polling_loop(frames) && std::ranges::all_of(innermost_loops(frames), [](const PythonLoop* loop) {
           return loop->variables.empty();
         });
}

std::vector<Variable> WaitingLoops::signs_of_progress(const Frame& frame, bool in_user_code) const {
  const auto loops = loops_at(frame);
  // A loop that polls until it may leave gets no nearer to that by counting its rounds, or by telling the
  // time.
  const auto is_bookkeeping = [&](Text name) {
    return !loops.empty() && std::ranges::all_of(loops, [&](const PythonLoop* loop) {
      const LoopVariable* variable = variable_of(*loop, name);
      return variable != nullptr && !variable->tested && variable->update != VariableUpdate::accumulated &&
             loop->has_exit && only_waits(*loop);
    });
  };
  // Any other float may be a clock's reading.
  const auto is_loop_counter = [&](Text name) {
    return std::ranges::any_of(loops, [&](const PythonLoop* loop) {
      const LoopVariable* variable = variable_of(*loop, name);
      return variable != nullptr && variable->update != VariableUpdate::replaced;
    });
  };
  const auto can_show_progress = [&](const Variable& variable) {
    if (consists_of(variable.value, "-0123456789")) return true;
    if (consists_of(variable.value, "-+0123456789.e")) return in_user_code && is_loop_counter(variable.name);
    // An object's address changes with each new one, in a wait too.
    return in_user_code && variable.value.find(" at 0x") == std::string::npos;
  };

  std::vector<Variable> signs;
  std::ranges::copy_if(frame.variables, std::back_inserter(signs), can_show_progress);
  for (const PythonLoop* loop : loops) {
    for (const LoopVariable& variable : loop->variables) {
      if (in_user_code && variable.value) signs.push_back({variable.name, std::to_string(*variable.value)});
    }
  }
  std::erase_if(signs, [&](const Variable& variable) { return is_bookkeeping(variable.name); });
  return signs;
}

bool spins_in_library(const Report& report, ThreadRef ref) {
  const Clues clues(report, ref);
  const auto frames = clues.frames();
  bool is_innermost = true;
  for (size_t i = 0; i < frames.size() && !(is_python(frames[i]) && clues.role(i).user); ++i) {
    const bool awaits_ranks = clues.means(i, Meaning::collective) || clues.means(i, Meaning::rendezvous);
    if (awaits_ranks || (!is_python(frames[i]) && clues.means(i, Meaning::awaits_work))) return true;
    if (i >= clues.native_depth()) continue;
    if (clues.means(i, Meaning::spins)) return true;
    if (is_innermost && clues.means(i, Meaning::spins_if_innermost)) return true;
    is_innermost &= clues.role(i).system;
  }
  return false;
}

}  // namespace unknot
