#include "core/transcript/interleave.h"

#include <algorithm>

namespace unknot::transcript {

bool is_eval_loop(std::string_view function) { return function.starts_with("_PyEval_EvalFrameDefault"); }

Stack interleave(const Stack& native, const Stack& python, Harvest& harvest) {
  std::vector<Frame> frames;
  // gdb's Python support may have named some of them in the arguments already.
  std::ranges::copy_if(native.frames(), std::back_inserter(frames),
                       [](const Frame& frame) { return frame.kind == FrameKind::native; });
  const auto runs_python = [](const Frame& frame) { return is_eval_loop(frame.function.view()); };
  const auto loops = static_cast<size_t>(std::ranges::count_if(frames, runs_python));

  // Up to 3.10 each Python frame has an eval loop of its own. From 3.11 one loop runs many.
  if (loops == python.frames().size()) {
    std::vector<Frame> merged;
    for (auto next = python.frames().begin(); Frame & frame : frames) {
      frame.eval_loop = runs_python(frame);
      if (frame.eval_loop) merged.push_back(*next++);
      merged.push_back(std::move(frame));
    }
    return harvest.keep(std::move(merged));
  }
  auto place = std::ranges::find_if(frames, runs_python);
  if (place != frames.end()) {
    place->eval_loop = true;
  } else {  // PyTorch leaves the interpreter's frames out.
    place =
        std::find_if(frames.begin() + 1, frames.end(), [](const Frame& frame) { return frame.after_gap; });
  }
  frames.insert(place, python.frames().begin(), python.frames().end());
  harvest.python_placed_roughly |= loops > 1;
  return harvest.keep(std::move(frames));
}

}  // namespace unknot::transcript
