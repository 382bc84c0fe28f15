// `unknot record` and `top`: the findings, then the time by rank, by function and by wait, on one screen.
#include <fmt/core.h>

#include <ranges>

#include "core/reading/job_reading.h"
#include "core/report/pages.h"
#include "core/report/profile/profile_tables.h"
#include "core/wording/columns.h"
#include "core/wording/finding_words.h"
#include "core/wording/frame_words.h"

namespace unknot {
namespace {

constexpr size_t fewest_table_rows = 3;

void print_table(const ProfileTable& table, size_t most_rows, Screen& screen) {
  if (table.rows.empty()) return;
  const auto rows = table.rows | std::views::take(most_rows);
  std::vector<size_t> widths;
  widths.reserve(table.heads.size());
  for (const std::string& head : table.heads) widths.push_back(head.size());
  for (const ProfileTable::Row& row : rows) {
    for (size_t i = 0; i < widths.size(); ++i)
      widths[i] = std::clamp(display_width(row.cells[i]), widths[i], std::max(widths[i], screen.width() / 2));
  }
  const auto joined = [&](const std::vector<std::string>& cells) {
    std::string line;
    for (size_t i = 0; i + 1 < cells.size(); ++i) {
      line += cells[i].ends_with('%') ? fmt::format("{:>{}}", cells[i], widths[i])
                                      : padded(cut_end(cells[i], widths[i]), widths[i]);
      line += "  ";
    }
    return line + cells.back();
  };
  screen.space();
  screen.line({{joined(table.heads), Style::heading}});
  for (const ProfileTable::Row& row : rows)
    screen.line({{joined(row.cells), row.is_marked ? Style::user : Style::plain}});
  if (table.rows.size() > most_rows)
    screen.line({{fmt::format("... and {} more", table.rows.size() - most_rows), Style::faint}});
}

}  // namespace

void print_profile(const Report& report, const View& view, Screen& screen) {
  screen.line({{recording_title(report, screen.width()), Style::heading}});
  screen.line({{recording_figures(report), Style::faint}});
  for (const Finding& finding : report.findings) {
    screen.space();
    screen.paragraph(0, {finding_title(finding), Style::heading}, 3);
    if (!view.full && &finding != report.findings.data()) continue;
    for (const std::string& text : finding.evidence) screen.paragraph(2, {text}, 2);
    screen.paragraph(2, {finding.remedy}, 2);
  }
  std::vector<ProfileTable> tables{process_table(report, view), function_table(report, view)};
  if (!view.cpu_time) tables.push_back(wait_table(report, view));
  std::erase_if(tables, [](const ProfileTable& table) { return table.rows.empty(); });
  // Each takes a blank line, its heads and a count of the rest.
  const auto height_with = [&](size_t rows) {
    size_t lines = screen.lines();
    for (const ProfileTable& table : tables) lines += std::min(table.rows.size(), rows + 1) + 2;
    return lines;
  };
  constexpr size_t most_table_rows = 20;
  size_t rows = most_table_rows;
  while (rows > fewest_table_rows && height_with(rows) > view.height) --rows;
  for (const ProfileTable& table : tables) print_table(table, view.full ? table.rows.size() : rows, screen);
}

void print_last_moves(const Report& report, const View& view, Screen& screen) {
  constexpr size_t most_threads = 6;
  const ProfileTable table = last_move_table(report);
  print_table(table, view.full ? table.rows.size() : most_threads, screen);
}

}  // namespace unknot
