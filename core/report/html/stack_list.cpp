#include "core/report/html/stack_list.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/reading/groups.h"
#include "core/reading/job_reading.h"
#include "core/report/limits.h"
#include "core/report/outline.h"
#include "core/wording/frame_words.h"

namespace unknot::html {
namespace {

using Kind = StackRow::Kind;

constexpr size_t classes_always_shown = 8;

size_t allowed(size_t limit, const View& view) { return view.full ? 10 * limit : limit; }

template <class T>
auto middle_past(size_t most, std::vector<T>& items) {
  const auto half = static_cast<ptrdiff_t>(most / 2);
  return std::pair(items.begin() + half, items.end() - half);
}

// What a recursion hides lies between and after the frames that it shows, and was taken for quiet folds.
std::vector<size_t> take_quiet_frames(std::vector<StackRow>& rows, size_t count) {
  std::vector<size_t> frames;
  auto first = rows.end();
  while (frames.size() < count && first != rows.begin()) {
    if ((--first)->kind == Kind::quiet_fold)
      frames.insert(frames.end(), first->inside.begin(), first->inside.end());
  }
  rows.erase(
      std::remove_if(first, rows.end(), [](const StackRow& row) { return row.kind == Kind::quiet_fold; }),
      rows.end());
  std::ranges::sort(frames);
  return frames;
}

// The outline says how many frames each of its rows hides. This finds which.
std::vector<StackRow> unfolded(const Outline& outline, std::span<const size_t> wanted) {
  std::vector<StackRow> rows;
  auto next = wanted.begin();
  const auto take_until = [&](auto end) { return std::vector<size_t>(std::exchange(next, end), end); };
  for (const OutlineRow& row : outline) {
    const bool is_recursion = row.kind == OutlineRow::Kind::recursion;
    std::vector<size_t> passed =
        take_until(std::lower_bound(next, wanted.end(), row.frame + (is_recursion ? 1 : 0)));
    if (!passed.empty()) {
      std::string note = counted(passed.size(), std::string(interpreter_glue) + " frame");
      rows.push_back({Kind::quiet_fold, passed.front(), std::move(note), std::move(passed)});
    }
    if (is_recursion) {
      rows.push_back({Kind::recursion, row.frame, row.note, take_quiet_frames(rows, row.count)});
    } else {
      std::vector<size_t> own = take_until(next + static_cast<ptrdiff_t>(row.count));
      const bool is_fold = row.kind == OutlineRow::Kind::fold;
      rows.push_back(is_fold ? StackRow{Kind::fold, row.frame, row.note, std::move(own)}
                             : StackRow{.frame = row.frame});
    }
  }
  return rows;
}

std::vector<StackRow> rows_of(const Report& report, ThreadRef ref, const View& view) {
  const auto frames = report.thread(ref).stack.frames();
  std::vector<size_t> wanted;
  for (size_t i = 0; i < frames.size(); ++i) {
    if (!(frames[i].kind == FrameKind::python ? view.native_only : view.python_only)) wanted.push_back(i);
  }
  // Under --full the folds are there too, but open.
  const View folding{.python_only = view.python_only, .native_only = view.native_only};
  std::vector<StackRow> rows = unfolded(outline_stack(frames, *report.reading(ref).stack, folding), wanted);
  if (const size_t most = allowed(limits::html_stack_rows, view); rows.size() > most) {
    const auto [first, last] = middle_past(most, rows);
    size_t count = 0;
    for (auto row = first; row != last; ++row) count += row->kind == Kind::frame ? 1 : row->inside.size();
    *first = {Kind::cut, first->frame, counted(count, "more frame")};
    rows.erase(first + 1, last);
  }
  for (StackRow& row : rows) {
    const size_t most = allowed(limits::html_fold_frames, view);
    if (row.inside.size() <= most) continue;
    row.left_out = row.inside.size() - most;
    const auto [first, last] = middle_past(most, row.inside);
    row.inside.erase(first, last);
  }
  return rows;
}

}  // namespace

StackList::StackList(const Report& report, const Selection& selection, const View& view)
    : leads_(report.readings.size()) {
  for (const auto& threads : report.readings) index_.emplace_back(threads.size(), not_shown);
  for (size_t i = 0; report.job && i < report.job->classes.size(); ++i) {
    for (const size_t member : report.job->classes[i].members) {
      if (const auto lead = report.job->ranks[member].lead) leads_[lead->process] = {lead->thread, i};
    }
  }
  // The rare stacks come first, but the large classes are what they must be compared with.
  std::vector<bool> class_is_due(classes_always_shown, true);
  size_t frames = 0;
  for (const Group& group : selection.groups) {
    for (std::vector<ThreadRef>& threads : split_by_stack(report, group)) {
      const size_t rank_class = class_led_by(threads.front()).value_or(SIZE_MAX);
      const bool is_due = rank_class < class_is_due.size() && class_is_due[rank_class];
      if (is_due) {
        class_is_due[rank_class] = false;
      } else if (stacks_.size() >= allowed(limits::html_stacks, view) ||
                 frames >= allowed(limits::html_frames, view)) {
        threads_left_out_ += threads.size();
        continue;
      }
      for (const ThreadRef ref : threads) index_[ref.process][ref.thread] = stacks_.size();
      std::vector<StackRow> rows = rows_of(report, threads.front(), view);
      for (const StackRow& row : rows) frames += 1 + row.inside.size();
      stacks_.push_back({std::move(threads), !group.idle_in.empty(), std::move(rows)});
    }
  }
}

std::string StackList::link_to(ThreadRef ref) const {
  return shows(ref) ? fmt::format("#stack-{}", index_[ref.process][ref.thread]) : "#stacks";
}

std::optional<size_t> StackList::class_led_by(ThreadRef ref) const {
  const std::optional<Lead>& lead = leads_[ref.process];
  return lead && lead->thread == ref.thread ? std::optional(lead->rank_class) : std::nullopt;
}

std::string rank_ranges(const Report& report, std::span<const ThreadRef> threads) {
  std::vector<int64_t> ranks;
  for (const ThreadRef ref : threads) {
    const Process& process = report.process(ref);
    const auto rank = process.rank || !process.membership ? process.rank : process.membership->owner_rank;
    if (rank && (ranks.empty() || ranks.back() != *rank)) ranks.push_back(*rank);
  }
  return number_ranges(std::move(ranks));
}

}  // namespace unknot::html
