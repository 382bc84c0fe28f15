// `unknot threads`: a table with a line for each thread.
#include <algorithm>
#include <array>

#include "core/report/pages.h"
#include "core/wording/columns.h"
#include "core/wording/frame_words.h"
#include "core/wording/thread_words.h"

namespace unknot {
namespace {

// All but the last column, which gets the room that they leave.
using Cells = std::array<std::string, 4>;

std::string optional_number(std::optional<int64_t> number) { return number ? std::to_string(*number) : ""; }

std::string state_of(const Report& report, ThreadRef ref) {
  if (!report.reading(ref).idle_in.empty()) return "idle";
  const std::optional<Exception>& exception = report.thread(ref).exception;
  const bool wait_says_more = report.wait(ref) != nullptr;
  std::string state(wait_says_more ? "" : kernel_state_words(report, ref));
  append_clause(state, thread_activity(report, ref));
  if (exception) append_clause(state, "raises " + exception_name(*exception));
  if (const auto& handled = report.thread(ref).handling)
    append_clause(state, "handles " + exception_name(*handled));
  return state;
}

// A wait's owner stands at the end.
std::string cut_middle(const std::string& text, size_t width) {
  constexpr size_t head = 16;  // Of "holds the GIL, waits for", which is ASCII.
  if (display_width(text) <= width || width <= 2 * head) return cut_end(text, width);
  return text.substr(0, head) + cut_start(text, width - head);
}

void print_table(const Report& report, std::span<const ThreadRef> threads, Screen& screen) {
  const Cells titles{"#", "TID", "NAME", "STATE"};
  std::array<size_t, std::tuple_size_v<Cells>>
      widths{};  // 0 leaves out a column that is empty for every thread.
  std::vector<Cells> rows;
  for (const ThreadRef ref : threads) {
    const Thread& thread = report.thread(ref);
    const Cells& row = rows.emplace_back(Cells{optional_number(thread.number), optional_number(thread.tid),
                                               cut_end(thread.name.view(), screen.width() / 4),
                                               cut_middle(state_of(report, ref), screen.width() / 2)});
    for (size_t i = 0; i < widths.size(); ++i) {
      if (!row[i].empty()) widths[i] = std::max({widths[i], display_width(row[i]), titles[i].size()});
    }
  }
  const auto aligned = [&](const Cells& row) {
    std::string text = "  ";
    for (size_t i = 0; i < widths.size(); ++i) {
      if (widths[i] > 0) text += padded(row[i], widths[i] + 2);
    }
    return text;
  };
  screen.line({{aligned(titles) + "WHERE", Style::faint}});
  const size_t room = screen.width() - std::min(screen.width(), aligned(titles).size());
  for (size_t i = 0; i < threads.size(); ++i) {
    const Text pool = report.reading(threads[i]).idle_in;
    const std::string where = pool.empty() ? thread_whereabouts(report, threads[i], room) : pool.str();
    screen.line({{aligned(rows[i]) + where, pool.empty() ? Style::plain : Style::faint}});
  }
}

}  // namespace

void print_threads(const Report& report, const Selection& selection, Screen& screen) {
  print_each_process(report, selection, screen,
                     [&](std::span<const ThreadRef> threads) { print_table(report, threads, screen); });
}

}  // namespace unknot
