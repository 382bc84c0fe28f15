#include "core/rules/pattern.h"

#include <algorithm>

namespace unknot {
namespace {

bool has_calls(std::span<const Frame* const> all, std::span<const FramePattern> calls) {
  std::vector<const Frame*> python;
  std::ranges::copy_if(all, std::back_inserter(python), [](const Frame* frame) { return is_python(*frame); });
  const auto fits = [](const Frame* frame, const FramePattern& pattern) { return pattern.matches(*frame); };
  return !std::ranges::search(python, calls, fits).empty();
}

}  // namespace

bool glob_matches(std::string_view glob, std::string_view text) {
  // Only the last star ever needs to take more, so there is no deeper backtracking.
  size_t star = glob.npos;
  size_t star_end = 0;
  size_t g = 0;
  for (size_t t = 0; t < text.size();) {
    if (g < glob.size() && glob[g] == '*') {
      star = g++;
      if (g == glob.size()) return true;
      star_end = t;
    } else if (g < glob.size() && (glob[g] == text[t] || glob[g] == '?')) {
      ++g, ++t;
    } else if (star != glob.npos) {
      g = star + 1;
      t = star_end = glob[g] == '?' ? star_end + 1 : text.find(glob[g], star_end + 1);
    } else {
      return false;
    }
  }
  return glob.find_first_not_of('*', g) == glob.npos;
}

bool matches(const Globs& globs, std::string_view text) {
  return globs.empty() ||
         std::ranges::any_of(globs, [&](const std::string& glob) { return glob_matches(glob, text); });
}

bool FramePattern::matches(const Frame& frame) const {
  using unknot::matches;
  if (frame.kind == FrameKind::python) {
    return function.empty() && symbol.empty() && module.empty() &&
           (matches(python, frame.function.view()) || matches(python, frame.qualname.view())) &&
           matches(file, frame.file.view());
  }
  return python.empty() && matches(module, frame.module.view()) && matches(function, frame.function.view()) &&
         matches(file, frame.file.view()) && matches(symbol, frame.symbol.view());
}

bool any_matches(std::span<const FramePattern> patterns, const Frame& frame) {
  return std::ranges::any_of(patterns, [&](const FramePattern& pattern) { return pattern.matches(frame); });
}

bool StackPattern::matches_frames(std::span<const Frame* const> all,
                                  std::span<const Frame* const> working) const {
  const auto occurs = [&](const FramePattern& pattern) {
    return std::ranges::any_of(all, [&](const Frame* frame) { return pattern.matches(*frame); });
  };
  const auto is_allowed = [&](const Frame* frame) { return any_matches(only, *frame); };
  return (only.empty() || std::ranges::all_of(working, is_allowed)) && std::ranges::all_of(has, occurs) &&
         std::ranges::none_of(lacks, occurs) && (calls.empty() || has_calls(all, calls));
}

}  // namespace unknot
