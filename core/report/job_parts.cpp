// The classes of a job's ranks, and the point where their stacks diverge.
#include <fmt/core.h>

#include <algorithm>

#include "core/report/pages.h"
#include "core/wording/columns.h"
#include "core/wording/frame_words.h"
#include "core/wording/job_words.h"

namespace unknot {
namespace {

constexpr size_t most_classes = 6;
constexpr size_t widest_column = 40;

struct Call {
  const Frame* frame;
  const FrameRole* role;
};

// From the outermost inwards: the Python frames, or without any the native ones.
std::vector<Call> path_of(const Report& report, const RankReading& rank) {
  if (!rank.lead) return {};
  const auto frames = report.thread(*rank.lead).stack.frames();
  const auto& roles = report.reading(*rank.lead).stack->roles;
  const bool has_python = std::ranges::count(frames, FrameKind::python, &Frame::kind) > 0;
  std::vector<Call> path;
  for (size_t i = frames.size(); i-- > 0;) {
    if (has_python ? frames[i].kind == FrameKind::python : roles[i].glue.empty())
      path.push_back({&frames[i], &roles[i]});
  }
  return path;
}

// How many calls all paths are in. They may be at different lines of the last.
size_t common_depth(const std::vector<std::vector<Call>>& paths) {
  const auto first = std::ranges::find_if(paths, [](const auto& path) { return !path.empty(); });
  size_t common = 0;
  for (size_t depth = 0; first != paths.end() && depth < first->size(); ++depth) {
    const Frame& frame = *(*first)[depth].frame;
    bool same_line = true;
    for (const std::vector<Call>& path : paths) {
      if (path.empty()) continue;
      if (depth >= path.size() || path[depth].frame->function != frame.function) return common;
      same_line = same_line && path[depth].frame->line == frame.line;
    }
    common = depth + 1;
    if (!same_line) break;
  }
  return common;
}

// Those that a finding names, then the largest, so that neither is cut off.
std::vector<const RankClass*> classes_in_order(const Report& report) {
  std::vector<const RankClass*> classes;
  for (const RankClass& each : report.job->classes) classes.push_back(&each);
  const auto main = std::ranges::find_if(
      report.findings, [](const Finding& finding) { return finding.is_fault() && !finding.ranks.empty(); });
  if (main == report.findings.end()) return classes;
  std::ranges::stable_partition(std::span(classes).subspan(1), [&](const RankClass* each) {
    return std::ranges::binary_search(main->ranks, each->ranks.front());
  });
  return classes;
}

}  // namespace

void print_rank_classes(const Report& report, const View& view, Screen& screen) {
  const JobReading& job = *report.job;
  std::vector<const RankClass*> classes = classes_in_order(report);
  std::vector<std::vector<Call>> paths;
  paths.reserve(classes.size());
  for (const RankClass* each : classes) paths.push_back(path_of(report, job.ranks[each->members.front()]));
  const size_t common = classes.size() > 1 ? common_depth(paths) : 0;
  std::string heading = classes.size() == 1 ? "All ranks are in one place"
                                            : fmt::format("The ranks are in {} places", classes.size());
  if (const auto path = std::ranges::find_if(paths, [](const auto& each) { return !each.empty(); });
      common > 0) {
    Frame frame = *(*path)[common - 1].frame;
    frame.line = 0;
    heading += fmt::format("; their stacks diverge in {} ({})", frame_name(frame),
                           short_location(frame, *(*path)[common - 1].role));
  }
  screen.space();
  screen.line({{heading, Style::heading}});
  if (!view.full) classes.resize(std::min(classes.size(), most_classes));
  const auto name_of = [&](const RankClass& each) {
    if (each.ranks.size() == 1) return rank_on_host(report, job.ranks[each.members.front()]);
    return view.full ? "ranks " + number_ranges({each.ranks.begin(), each.ranks.end()})
                     : ranks_in_words(each.ranks);
  };
  size_t width = 0;
  for (const RankClass* each : classes) width = std::max(width, name_of(*each).size());
  width = std::min(width, screen.width() / 3);
  size_t ranks_shown = 0;
  for (size_t i = 0; i < classes.size(); ++i) {
    const std::vector<int>& ranks = classes[i]->ranks;
    const std::string who = cut_end(name_of(*classes[i]), width);
    const int line = common > 0 && !paths[i].empty() ? paths[i][common - 1].frame->line : 0;
    const std::string turn = line > 0 ? fmt::format(", from line {}", line) : "";
    const size_t room = screen.width() - std::min(screen.width(), width + turn.size() + 8);
    std::string where = rank_whereabouts(report, job.ranks[classes[i]->members.front()], room);
    if (!where.ends_with(fmt::format(":{})", line))) where += turn;
    screen.line({{fmt::format("  {}  {}", padded(who, std::min(width, widest_column)), where)}});
    ranks_shown += ranks.size();
  }
  if (classes.size() < job.classes.size()) {
    screen.line({{fmt::format("  ... and {} in {} (--full shows them)",
                              counted(job.ranks.size() - ranks_shown, "rank"),
                              counted(job.classes.size() - classes.size(), "other place")),
                  Style::faint}});
  }
  if (!job.absent.gone.empty())
    screen.line({{"  " + ranks_with_verb(job.absent.gone, "is", "are") + " not there"}});
  if (!job.absent.unseen.empty()) screen.paragraph(2, {unseen_ranks_words(report)}, 2);
}

}  // namespace unknot
