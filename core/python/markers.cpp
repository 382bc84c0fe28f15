#include "core/python/markers.h"

#include <algorithm>

namespace unknot::python {

bool frame_matches(const FramePattern& pattern, const PythonFrame& frame) {
  const Code& code = *frame.code;
  return pattern.matches(
      {.kind = FrameKind::python, .function = code.name, .qualname = code.qualname, .file = code.file});
}

bool is_in_file(const PythonFrame& frame, std::string_view path_end) {
  const std::string_view path = frame.code->file.view();
  return path.ends_with(path_end) &&
         (path.size() == path_end.size() || path[path.size() - path_end.size() - 1] == '/');
}

bool runs_function(const PythonFrame& frame, std::string_view path_end, std::string_view function) {
  return frame.code->name == function && is_in_file(frame, path_end);
}

bool Markers::is(const PythonFrame& frame, Marker marker) {
  const auto bit = [](Marker each) { return 1U << static_cast<unsigned>(each); };
  const auto [known, is_new] = known_.try_emplace(frame.code->address);
  if (is_new) {
    for (const MarkerRule& rule : rules.markers) {
      if (frame_matches(rule.frame, frame)) known->second |= bit(rule.means);
    }
  }
  return (known->second & bit(marker)) != 0;
}

bool Markers::shows_forked_worker(std::span<const PythonFrame> frames) {
  return std::ranges::adjacent_find(frames, [&](const PythonFrame& callee, const PythonFrame& caller) {
           return is(callee, Marker::starts_worker) && is(caller, Marker::forks);
         }) != frames.end();
}

}  // namespace unknot::python
