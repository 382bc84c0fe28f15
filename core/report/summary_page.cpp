// Plain `unknot`: the findings, then as much of the grouped stacks as fits on one screen.
#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "core/reading/groups.h"
#include "core/report/pages.h"
#include "core/report/stack_text.h"
#include "core/wording/columns.h"
#include "core/wording/finding_words.h"
#include "core/wording/frame_words.h"
#include "core/wording/job_words.h"
#include "core/wording/thread_words.h"

namespace unknot {
namespace {

constexpr size_t screen_lines = 56;  // Leaves room for warnings and the prompt in a window of 60.
constexpr size_t shortest_stack = 10;
constexpr size_t most_processes = 3;
constexpr size_t findings_in_summary = 3;
constexpr size_t most_evidence = 6;
constexpr size_t most_brief_groups = 8;
constexpr size_t brief_overhead = 2;  // A blank line before them, and a count of the rest.
constexpr size_t most_pools = 8;

using Groups = std::span<const Group>;

size_t thread_count(Groups groups) {
  size_t count = 0;
  for (const Group& group : groups) count += group.threads.size();
  return count;
}

class SummaryPage {
 public:
  SummaryPage(const Report& report, const Selection& selection, const View& view)
      : report_(report), selection_(selection), view_(view) {}

  void print(Screen& screen) const {
    print_processes(screen);
    print_findings(screen);
    if (shows_job()) print_rank_classes(report_, view_, screen);
    print_last_moves(report_, view_, screen);
    const Groups groups = selection_.groups;
    if (view_.full) return print_all(groups, screen);
    // Whoever names a thread wants its stack, idle or not.
    const auto is_active = [&](const Group& group) {
      return group.idle_in.empty() || !view_.threads.empty();
    };
    auto active = static_cast<size_t>(std::ranges::partition_point(groups, is_active) - groups.begin());
    while (active > 1 && view_.threads.empty() && stands_by(groups[active - 1])) --active;
    std::ostringstream ending;
    Screen ending_screen(ending, view_);
    print_ending(groups.subspan(active), ending_screen);
    const size_t used = screen.lines() + ending_screen.lines() + 1;
    print_active(groups.first(active), screen_lines - std::min(used, screen_lines - shortest_stack), screen);
    print_ending(groups.subspan(active), screen);
  }

 private:
  template <class T>
  std::span<const T> at_most(std::span<const T> items, size_t most) const {
    return view_.full ? items : items.first(std::min(items.size(), most));
  }

  bool shows_job() const { return report_.job && report_.job->is_whole_job; }

  bool stands_by(const Group& group) const {
    const ThreadRef ref = group.threads.front();
    return is_bystander(report_, ref.process) &&
           std::ranges::none_of(report_.findings, [&](const Finding& finding) {
             return std::ranges::count(finding.threads, ref) > 0;
           });
  }

  void print_processes(Screen& screen) const {
    const std::vector<Process>& processes = report_.snapshot.processes;
    if (shows_job()) {
      screen.line({{job_title(report_, screen.width()), Style::heading}});
      if (!view_.full) return;
    }
    if (processes.size() <= most_processes || view_.full) {
      for (const Process& process : processes) print_process_heading(process, screen);
      if (!processes.empty()) return;
    }
    screen.line({{fmt::format("{}, {}", counted(processes.size(), "process"),
                              counted(thread_count(report_.groups), "thread")),
                  Style::heading}});
    const auto signalled =
        std::ranges::find_if(processes, [](const Process& process) { return process.signal.has_value(); });
    if (signalled != processes.end()) print_process_heading(*signalled, screen);
  }

  void print_evidence(const Finding& finding, Screen& screen) const {
    const auto evidence = at_most(std::span(finding.evidence), most_evidence);
    for (const std::string& text : evidence) screen.paragraph(2, {text}, 2);
    if (const size_t more = finding.evidence.size() - evidence.size(); more > 0) {
      screen.line({{fmt::format("  ... and {} more", more), Style::faint}});
    }
    screen.paragraph(2, {finding.remedy}, 2);
    if (finding.is_fault()) print_debugger_command(report_, finding, screen);
  }

  void print_findings(Screen& screen) const {
    const auto findings = at_most(std::span(report_.findings), findings_in_summary);
    for (const Finding& finding : findings) {
      screen.space();
      screen.paragraph(0, {finding_title(finding), finding.is_fault() ? Style::fault : Style::heading}, 2);
      if (view_.full || &finding == findings.data()) print_evidence(finding, screen);
    }
    if (const size_t more = report_.findings.size() - findings.size(); more > 0) {
      screen.line({{fmt::format("... and {} (`unknot why` shows them)", counted(more, "more finding")),
                    Style::faint}});
    }
  }

  void print_all(Groups groups, Screen& screen) const {
    for (const Group& group : groups) {
      for (const std::vector<ThreadRef>& threads : split_by_stack(report_, group)) {
        screen.space();
        StackText(report_, threads, view_).print(screen);
      }
    }
    print_missing_python_note(report_, selection_, screen);
  }

  static size_t brief_height(size_t groups) {
    return groups == 0 ? 0 : brief_overhead + std::min(groups, most_brief_groups);
  }

  // A process or core has variables only if --locals asked for them.
  bool has_locals(const Group& group) const {
    const ThreadRef ref = group.threads.front();
    return report_.process(ref).origin != Origin::text &&
           std::ranges::any_of(report_.thread(ref).stack.frames(), [](const Frame& frame) {
             return frame.kind == FrameKind::python && !frame.variables.empty();
           });
  }

  // As many groups as can get a useful stack have one, and the others get a line each.
  void print_active(Groups groups, size_t lines, Screen& screen) const {
    const bool shows_locals =
        std::ranges::any_of(groups, [&](const Group& group) { return has_locals(group); });
    if (shows_locals) return print_all(groups, screen);
    std::vector<StackText> stacks;
    std::vector<size_t> heights;
    size_t used = 0;
    for (const Group& group : groups) {
      StackText stack(report_, group.threads, view_);
      // In a job, what the ranks are waiting for is told by several stacks.
      const bool leads = stacks.empty() && !shows_job();
      const size_t height =
          std::min(stack.height(), leads ? std::max(lines / 2, shortest_stack) : shortest_stack);
      if (!stacks.empty() && used + height + 1 + brief_height(groups.size() - stacks.size() - 1) > lines)
        break;
      stacks.push_back(std::move(stack));
      heights.push_back(height);
      used += height + 1;
    }
    size_t spare = lines - std::min(lines, used + brief_height(groups.size() - stacks.size()));
    for (size_t i = 0; i < stacks.size(); ++i) {
      stacks[i].shorten(heights[i] + spare);
      spare = heights[i] + spare - std::min(stacks[i].height(), heights[i] + spare);
      screen.space();
      stacks[i].print(screen);
    }
    const size_t room = lines - std::min(lines, used + brief_overhead);
    print_brief(groups.subspan(stacks.size()), std::min(room, most_brief_groups), screen);
  }

  void print_brief(Groups groups, size_t most, Screen& screen) const {
    if (groups.empty()) return;
    screen.space();
    const Groups shown = at_most(groups, most);
    for (const Group& group : shown) {
      const std::string title = cut_end(threads_title(report_, group.threads), screen.width() / 2);
      const size_t room = screen.width() - display_width(title) - 2;
      screen.line(
          {{title, Style::heading}, {": "}, {thread_whereabouts(report_, group.threads.front(), room)}});
    }
    if (const size_t more = thread_count(groups.subspan(shown.size())); more > 0) {
      screen.line({{fmt::format("... and {} (`unknot threads` lists them)", counted(more, "more thread")),
                    Style::faint}});
    }
  }

  void print_ending(Groups idle, Screen& screen) const {
    if (!idle.empty()) {
      screen.space();
      screen.line({{counted(thread_count(idle), "idle thread"), Style::heading},
                   {" (--full shows them)", Style::faint}});
    }
    const Groups shown = at_most(idle, shows_job() ? 0 : most_pools);
    for (const Group& pool : shown) {
      const std::string ids = thread_ids(report_, pool.threads);
      const std::string count = counted(pool.threads.size(), "thread");
      screen.line(
          {{fmt::format("  {}: {}{}", pool.idle_in.view(), count, ids.empty() ? "" : " (" + ids + ")")}});
    }
    if (!shown.empty() && shown.size() < idle.size())
      screen.line({{"  ... and " + counted(idle.size() - shown.size(), "more pool"), Style::faint}});
    print_missing_python_note(report_, selection_, screen);
  }

  const Report& report_;
  const Selection& selection_;
  const View& view_;
};

}  // namespace

void print_summary(const Report& report, const Selection& selection, const View& view, Screen& screen) {
  SummaryPage(report, selection, view).print(screen);
}

}  // namespace unknot
