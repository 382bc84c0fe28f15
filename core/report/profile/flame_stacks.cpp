#include "core/report/profile/flame_stacks.h"

#include <map>
#include <ranges>

#include "core/base/unicode.h"
#include "core/report/profile/profile_tables.h"
#include "core/wording/frame_words.h"
#include "core/wording/profile_words.h"

namespace unknot {
namespace {

FlameFrame as_flame_frame(const ProfiledFrame& each, bool with_line) {
  using enum FlameFrame::Kind;
  const Frame& frame = *each.frame;
  const bool has_file = !frame.file.empty() && (is_python(frame) || (with_line && !each.system) || each.user);
  return {.name = printable(frame_name(frame)),
          .file = printable((has_file ? frame.file : frame.module).view()),
          .line = has_file && with_line ? frame.line : 0,
          .kind = each.user          ? user
                  : is_python(frame) ? python
                                     : native};
}

}  // namespace

FlameStacks flame_stacks(const Report& report, const View& view, bool with_lines) {
  FlameStacks all;
  std::map<FlameFrame, size_t> numbers;
  const auto number_of = [&](const FlameFrame& frame) {
    const auto [known, is_new] = numbers.try_emplace(frame, all.frames.size());
    if (is_new) all.frames.push_back(frame);
    return known->second;
  };
  std::unordered_map<const Frame*, size_t> seen;
  for (size_t index = 0; index < report.profile->processes.size(); ++index) {
    const ProfiledProcess& process = report.profile->processes[index];
    if (!is_chosen(report.snapshot.processes[process.process], view)) continue;
    for (const ProfileEntry& entry : process.entries) {
      if (!is_chosen(*entry.thread, view)) continue;
      FlameStack& stack = all.stacks.emplace_back(index, &entry);
      for (const ProfiledFrame& each : entry.frames | std::views::reverse) {
        if ((each.folded && !view.full) || (is_python(*each.frame) ? view.native_only : view.python_only))
          continue;
        const auto [known, is_new] = seen.try_emplace(each.frame);
        if (is_new) known->second = number_of(as_flame_frame(each, with_lines));
        stack.frames.push_back(known->second);
      }
      if (entry.use == TimeUse::computing) continue;
      const std::string verb = entry.use == TimeUse::garbage_collection ? "[" : "[waits for ";
      stack.frames.push_back(
          number_of({.name = verb + printable(time_use_words(entry)) + "]", .kind = FlameFrame::Kind::wait}));
    }
  }
  return all;
}

}  // namespace unknot
