// What the user would see of a snapshot.
#pragma once

#include <algorithm>
#include <catch2/catch.hpp>
#include <sstream>
#include <string>

#include "core/diagnose/analyse.h"
#include "core/report/render.h"
#include "tests/core/built_stacks.h"

namespace unknot {

using Catch::Contains;

inline std::string shown(const Snapshot& snapshot, const View& view = {},
                         const std::vector<std::string>& rule_files = {}) {
  std::ostringstream out;
  const Rules rules = load_rules(rule_files).value();
  const Result<void> result = render(analyse(snapshot, rules), view, out);
  return result ? out.str() : "error: " + result.error().cause;
}

inline std::string shown_stack(std::vector<Frame> frames, View view = {}) {
  view.page = Page::stacks;
  return shown(snapshot_of({thread_with(std::move(frames))}), view);
}

inline size_t line_count(const std::string& text) {
  return static_cast<size_t>(std::ranges::count(text, '\n'));
}

}  // namespace unknot
