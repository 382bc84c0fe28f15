// What the rules say about Python frames that are still being captured.
#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>

#include "core/python/frames.h"
#include "core/rules/rules.h"

namespace unknot::python {

bool frame_matches(const FramePattern& pattern, const PythonFrame& frame);

// These are for the code that reads one library's objects; anything else belongs in a rule. `path_end` must
// be whole parts of the path.
bool is_in_file(const PythonFrame& frame, std::string_view path_end);
bool runs_function(const PythonFrame& frame, std::string_view path_end, std::string_view function);

// Valid for one stop of the target.
class Markers {
 public:
  explicit Markers(const Rules& rules) : rules(rules) {}

  const Rules& rules;

  bool is(const PythonFrame& frame, Marker marker);
  // Whether a worker's first frame lies on top of the one that forked it. Innermost first.
  bool shows_forked_worker(std::span<const PythonFrame> frames);

 private:
  std::unordered_map<Address, uint32_t> known_;  // A bit for each marker, by code object.
};

}  // namespace unknot::python
