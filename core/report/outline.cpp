#include "core/report/outline.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/report/recursion.h"
#include "core/wording/frame_words.h"

namespace unknot {
namespace {

using Kind = OutlineRow::Kind;

class Outliner {
 public:
  Outliner(std::span<const Frame> frames, const StackReading& reading, const View& view)
      : frames_(frames), reading_(reading), full_(view.full), python_only_(view.python_only) {
    for (size_t i = 0; i < frames.size(); ++i) {
      if (!(is_python(i) ? view.native_only : view.python_only)) wanted_.push_back(i);
    }
  }

  Outline outline() && {
    std::vector<size_t> candidates;
    if (!full_)
      std::ranges::copy_if(wanted_, std::back_inserter(candidates), [&](size_t i) { return !is_glue(i); });
    for (const Recursion& recursion : find_recursions(frames_, candidates)) {
      add_plain_until(recursion.first);
      add_recursion(recursion);
    }
    add_plain_until(frames_.size());
    return std::move(rows_);
  }

 private:
  // Whoever asks for the Python frames alone expects what a traceback has.
  bool is_glue(size_t frame) const { return !full_ && !python_only_ && !reading_.roles[frame].glue.empty(); }

  bool is_python(size_t frame) const {
    return frame < frames_.size() && frames_[frame].kind == FrameKind::python;
  }

  void add_frame(size_t frame) { rows_.push_back({.frame = frame}); }

  // Takes the wanted frames before `end` for as long as `belongs` holds.
  template <class Belongs>
  std::span<const size_t> take_run(size_t end, Belongs belongs) {
    const size_t first = next_;
    while (next_ < wanted_.size() && wanted_[next_] < end && belongs(wanted_[next_])) ++next_;
    return std::span(wanted_).subspan(first, next_ - first);
  }

  void add_plain_until(size_t end) {
    while (next_ < wanted_.size() && wanted_[next_] < end) {
      if (is_glue(wanted_[next_])) {
        add_glue(take_run(end, [&](size_t i) { return is_glue(i); }));
        continue;
      }
      const size_t frame = wanted_[next_++];
      add_frame(frame);
      if (!full_ && frames_[frame].function.empty()) add_nameless_callers(frames_[frame].module, end);
    }
  }

  void add_nameless_callers(Text module, size_t end) {
    const auto run = take_run(end, [&](size_t i) {
      return frames_[i].function.empty() && frames_[i].module == module && !is_glue(i) &&
             !reading_.roles[i].keep;
    });
    if (run.size() == 1) add_frame(run.front());
    if (run.size() <= 1) return;
    std::string note = counted(run.size(), "more nameless frame");
    if (!module.empty()) note += " in " + module.str();
    rows_.push_back({Kind::fold, run.front(), run.size(), std::move(note)});
  }

  void add_glue(std::span<const size_t> run) {
    std::vector<std::string> names;
    bool runs_python = false;
    for (const size_t frame : run) {
      const FrameRole& role = reading_.roles[frame];
      if (std::ranges::find(names, role.glue.view()) == names.end()) names.push_back(role.glue.str());
      runs_python |= role.eval_loop && reading_.lacks_python_frames;
    }
    // One Python function calling another needs no line between them.
    if (names.size() == 1 && names.front() == interpreter_glue && is_python(run.front() - 1) &&
        is_python(run.back() + 1))
      return;
    std::string note = counted(run.size(), listed(names) + " frame");
    if (runs_python) note += " (Python frames were here)";
    rows_.push_back({Kind::fold, run.front(), run.size(), std::move(note)});
  }

  // Each place is shown once, where it first occurs.
  void add_recursion(const Recursion& recursion) {
    auto call = recursion.calls.begin();
    size_t hidden = 0;
    for (const size_t frame : take_run(recursion.last + 1, [](size_t) { return true; })) {
      const bool is_first = call != recursion.calls.end() && call->frame == frame;
      if (is_first) ++call;
      if (is_first || frames_[frame].after_gap) {
        add_frame(frame);
      } else {
        ++hidden;
      }
    }
    if (hidden > 0) rows_.push_back({Kind::recursion, recursion.last, hidden, recursion_note(recursion)});
  }

  std::string recursion_note(const Recursion& recursion) const {
    constexpr size_t most_named = 3;
    std::vector<Recursion::Call> calls = recursion.calls;
    std::erase_if(calls, [](const Recursion::Call& call) { return call.count == 1; });
    std::ranges::sort(
        calls, {}, [](const Recursion::Call& call) { return std::pair(SIZE_MAX - call.count, call.frame); });
    std::vector<std::string> parts;
    for (const Recursion::Call& call : std::span(calls).first(std::min(calls.size(), most_named))) {
      parts.push_back(fmt::format("{} {} times", unqualified_name(frames_[call.frame]), call.count));
    }
    if (calls.size() > most_named) parts.push_back(counted(calls.size() - most_named, "other"));
    return fmt::format("recursion in #{}-#{}: {}", recursion.first, recursion.last, listed(parts));
  }

  std::span<const Frame> frames_;
  const StackReading& reading_;
  bool full_;
  bool python_only_;
  std::vector<size_t> wanted_;
  size_t next_ = 0;  // In wanted_.
  Outline rows_;
};

}  // namespace

Outline outline_stack(std::span<const Frame> frames, const StackReading& reading, const View& view) {
  return Outliner(frames, reading, view).outline();
}

}  // namespace unknot
