#include "core/capture/merge.h"

#include <algorithm>
#include <optional>
#include <unordered_map>

#include "core/capture/limits.h"

namespace unknot {
namespace {

using python::PythonFrame;

// A Python frame goes just inside the native frame `before`.
struct Place {
  size_t before = 0;
  bool runs_there = true;  // That frame is its eval loop, not merely the next one outwards.
};

using Places = std::vector<std::optional<Place>>;

// A real frame and the calls inlined into it share their addresses. Among them, prefer the eval loop.
size_t eval_loop_within(const std::vector<NativeFrame>& native, size_t real) {
  for (size_t i = real; !is_eval_loop(native[i].symbol); --i) {
    if (i == 0 || !native[i - 1].inlined) return real;
    if (is_eval_loop(native[i - 1].symbol)) return i - 1;
  }
  return real;
}

size_t first_inlined_into(const std::vector<NativeFrame>& native, size_t real) {
  while (real > 0 && native[real - 1].inlined) --real;
  return real;
}

void place_by_anchor(const std::vector<NativeFrame>& native, std::span<const PythonFrame> python,
                     Places& places) {
  // A signal handler may run on another stack, so the frames are not in order by themselves. The
  // trampoline's "slots" then span the way from one stack to the other.
  std::vector<size_t> by_address;
  for (size_t i = 0; i < native.size(); ++i) {
    if (!native[i].inlined && !native[i].signal_trampoline && native[i].sp) by_address.push_back(i);
  }
  const auto sp_of = [&](size_t i) { return native[i].sp; };
  if (!std::ranges::is_sorted(by_address, {}, sp_of))
    std::ranges::sort(by_address, {}, [&](size_t i) { return std::pair(sp_of(i), i); });
  for (size_t i = 0; i < python.size(); ++i) {
    const Address anchor = python[i].anchor;
    if (!anchor) continue;
    const auto above = std::ranges::upper_bound(by_address, anchor, {}, sp_of);
    if (above != by_address.begin() && anchor < native[above[-1]].cfa) {
      places[i] = Place{eval_loop_within(native, above[-1])};
    } else if (above != by_address.end() && native[*above].sp - anchor < limits::stack_bytes) {
      places[i] = Place{first_inlined_into(native, *above), false};  // The unwinder skipped the eval loop.
    }
  }
}

// For frames without an anchor, each of which has an eval loop to itself.
class LoopMatcher {
 public:
  LoopMatcher(const NativeStack& native, std::span<const PythonFrame> python, Text interpreter_module)
      : native_(native), python_(python) {
    for (size_t i = 0; i < native.frames.size(); ++i) {
      const NativeFrame& frame = native.frames[i];
      if (is_eval_loop(frame.symbol)) named_.push_back(i);
      // Stripping leaves the cold part of the eval loop without a name.
      if (frame.symbol.empty() && frame.module == interpreter_module) nameless_.push_back(i);
    }
  }

  Places match(const FrameWords& words) const {
    Places places(python_.size());
    if (named_.size() != python_.size() || native_.end != StackEnd::complete) {
      place_by_pointer(named_, words, places);
      if (std::ranges::count(places, false, &std::optional<Place>::has_value) > 0) {
        place_by_pointer(nameless_, words, places);
      }
    }
    pair_the_rest(places);
    return places;
  }

 private:
  struct Span {
    size_t first;
    size_t end;
  };

  // For each Python frame, the native frames between those of its placed neighbours.
  std::vector<Span> room(const Places& places) const {
    std::vector<Span> spans(places.size());
    for (size_t i = 0, first = 0; i < places.size(); ++i) {
      spans[i].first = first;
      if (places[i]) first = places[i]->before + 1;
    }
    for (size_t i = places.size(), end = native_.frames.size(); i-- > 0;) {
      spans[i].end = end;
      if (places[i]) end = places[i]->before;
    }
    return spans;
  }

  // A loop also holds pointers to the frames outside its own, in the registers that it saved for its
  // callers. So of the loops that hold a frame, the outermost runs it, unless it runs one further in.
  void place_by_pointer(const std::vector<size_t>& loops, const FrameWords& words, Places& places) const {
    std::unordered_map<uint64_t, size_t> by_address;
    for (size_t i = 0; i < python_.size(); ++i) {
      if (!places[i]) by_address[python_[i].address.value()] = i;
    }
    const std::vector<Span> spans = room(places);
    Places outermost(python_.size());
    for (const size_t loop : loops) {
      for (const uint64_t word : words(loop)) {
        const auto held = by_address.find(word);
        if (held == by_address.end()) continue;
        const auto [first, end] = spans[held->second];
        if (loop >= first && loop < end) outermost[held->second] = Place{loop};
      }
    }
    for (size_t i = 0, first = 0; i < places.size(); ++i) {
      if (!outermost[i] || outermost[i]->before < first) continue;
      places[i] = outermost[i];
      first = places[i]->before + 1;
    }
  }

  // Frames that nothing points at take the unused loops around them in order.
  void pair_the_rest(Places& places) const {
    const std::vector<Span> spans = room(places);
    auto loop = named_.begin();
    for (size_t i = 0; i < places.size(); ++i) {
      while (loop != named_.end() && *loop < spans[i].first) ++loop;
      if (!places[i] && loop != named_.end() && *loop < spans[i].end) places[i] = Place{*loop++};
    }
  }

  const NativeStack& native_;
  std::span<const PythonFrame> python_;
  std::vector<size_t> named_;
  std::vector<size_t> nameless_;
};

// Gives every frame a place that keeps the Python frames in their order.
std::vector<Place> settle(const NativeStack& native, const Places& places) {
  std::vector<Place> settled;
  const auto last_placed =
      std::find_if(places.rbegin(), places.rend(), [](const auto& place) { return place; });
  const auto outside_all = static_cast<size_t>(places.rend() - last_placed);
  const Place after_end{native.frames.size(), false};
  for (size_t i = 0; i < places.size(); ++i) {
    if (places[i] && (i == 0 || places[i]->before >= settled.back().before)) {
      settled.push_back(*places[i]);
    } else if (i >= outside_all && (i == 0 || native.end != StackEnd::complete)) {
      settled.push_back(after_end);
    } else if (i == 0) {
      // No loop runs it yet, so it goes with its caller.
      settled.push_back(
          **std::find_if(places.begin(), places.end(), [](const auto& place) { return place; }));
    } else {
      settled.push_back(settled.back());
    }
  }
  return settled;
}

}  // namespace

bool is_eval_loop(Text symbol) { return symbol.view().starts_with("_PyEval_EvalFrameDefault"); }

std::vector<MergedFrame> merge_stacks(const NativeStack& native, std::span<const PythonFrame> python,
                                      Text interpreter_module, const FrameWords& words) {
  Places places(python.size());
  if (std::ranges::any_of(python, [](const PythonFrame& frame) { return bool(frame.anchor); })) {
    place_by_anchor(native.frames, python, places);
  } else if (!python.empty()) {
    places = LoopMatcher(native, python, interpreter_module).match(words);
  }
  const std::vector<Place> settled = settle(native, places);

  std::vector<MergedFrame> merged;
  merged.reserve(native.frames.size() + python.size());
  size_t next = 0;
  for (size_t i = 0; i <= native.frames.size(); ++i) {
    bool eval_loop = false;
    for (const size_t first = next; next < settled.size() && settled[next].before == i; ++next) {
      const bool after_gap = next == first && i > 0 && !settled[next].runs_there;
      merged.push_back({FrameKind::python, next, false, after_gap});
      eval_loop |= settled[next].runs_there;
    }
    if (i < native.frames.size()) merged.push_back({FrameKind::native, i, eval_loop});
  }
  return merged;
}

}  // namespace unknot
