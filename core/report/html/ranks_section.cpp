// A cell for each rank, with its class's colour and letter, and a table of the classes.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/reading/job_reading.h"
#include "core/report/html/rank_cells.h"
#include "core/report/html/sections.h"
#include "core/report/limits.h"
#include "core/wording/columns.h"
#include "core/wording/frame_words.h"
#include "core/wording/thread_words.h"

namespace unknot::html {
namespace {

constexpr size_t colours = 8;  // As many as page.css has.
constexpr size_t most_badges = 6;
constexpr size_t ranges_width = 80;

// A to Z, then AA.
std::string class_letters(size_t index) {
  constexpr size_t alphabet = 26;
  std::string letters;
  for (++index; index > 0; index = (index - 1) / alphabet)
    letters.insert(letters.begin(), static_cast<char>('A' + (index - 1) % alphabet));
  return letters;
}

void write_badge(size_t index, Markup& out) {
  out.add("<span class=\"badge c{}\">{}</span> ", index % colours, class_letters(index));
}

std::string link_to(const Content& content, const RankReading& rank) {
  return rank.lead ? content.list.link_to(*rank.lead) : "#stacks";
}

void write_cell(const Content& content, const RankCell& cell, Markup& out) {
  const bool single = cell.first == cell.last;
  const std::string ranks = single ? std::to_string(cell.first) : fmt::format("{}-{}", cell.first, cell.last);
  const std::string_view noun = single ? "rank" : "ranks";
  if (cell.kind == RankCell::Kind::read || cell.kind == RankCell::Kind::mixed) {
    const bool mixed = cell.kind == RankCell::Kind::mixed;
    const std::string letters = mixed ? "*" : class_letters(cell.rank_class);
    out.add("<a class=\"cell {}{}\" href=\"{}\" title=\"{} {}{}{}: {}{}\"><b>{}{}</b>{}</a>",
            mixed ? "mixed" : fmt::format("c{}", cell.rank_class % colours), cell.at_fault ? " fault" : "",
            cell.reading != nullptr ? link_to(content, *cell.reading) : "#stacks", noun, ranks,
            cell.host.empty() ? "" : " on ", cell.host, mixed ? "several classes" : "class " + letters,
            cell.at_fault ? ", at fault" : "", letters, cell.at_fault ? "!" : "", ranks);
    return;
  }
  const bool missing = cell.kind == RankCell::Kind::missing;
  out.add("<span class=\"cell {}\" title=\"{} {}: {}\"><b>{}</b>{}</span>", missing ? "missing" : "unread",
          noun, ranks, missing ? "missing" : "not read", missing ? "×" : "?", ranks);
}

void write_grid(const Content& content, const std::vector<RankCell>& cells, Markup& out) {
  // A host that fails takes all its ranks along, which shows if they stand together.
  std::set<std::string_view> hosts;
  size_t runs = 0;
  for (size_t i = 0; i < cells.size(); ++i) {
    if (!cells[i].host.empty()) hosts.insert(cells[i].host.view());
    if (!cells[i].host.empty() && (i == 0 || cells[i].host != cells[i - 1].host)) ++runs;
  }
  const bool blocks = std::ranges::any_of(
      cells, [](const RankCell& cell) { return cell.reading && cell.first != cell.last; });
  const bool by_host = !blocks && hosts.size() > 1 && 2 * runs <= cells.size();
  out.add("<div class=\"grid{}\">", blocks ? " blocks" : "");
  for (size_t i = 0; i < cells.size(); ++i) {
    const Text host = cells[i].host;
    if (by_host && (i == 0 || host != cells[i - 1].host))
      out.add("<div class=\"host\"><small>{}</small>", host.empty() ? "?" : host.view());
    write_cell(content, cells[i], out);
    if (by_host && (i + 1 == cells.size() || host != cells[i + 1].host)) out.add("</div>\n");
  }
  out.add("</div>\n");
}

void write_class(const Content& content, size_t index, Markup& out) {
  const JobReading& job = *content.report.job;
  const RankClass& rank_class = job.classes[index];
  const RankReading& first = job.ranks[rank_class.members.front()];
  const std::string ranks = number_ranges({rank_class.ranks.begin(), rank_class.ranks.end()});
  out.add("<tr><td><a class=\"class\" href=\"{}\" data-choose=\"{}\">", link_to(content, first),
          Uncut{ranks});
  write_badge(index, out);
  out.add("{}</a></td><td>{}</td><td>", counted(rank_class.ranks.size(), "rank"),
          cut_end(ranks, ranges_width));
  out.add("<strong>{}</strong> ", rank_activity(content.report, first));
  if (first.lead)
    out.add("<a href=\"{}\">{}</a>", link_to(content, first),
            thread_whereabouts(content.report, *first.lead));
  out.add("</td></tr>\n");
}

void write_absent(const std::vector<RankCell>& cells, RankCell::Kind kind, Markup& out) {
  std::string ranges;
  size_t count = 0;
  for (const RankCell& cell : cells) {
    if (cell.kind != kind) continue;
    count += static_cast<size_t>(cell.last - cell.first + 1);
    append_clause(ranges, cell.first == cell.last ? std::to_string(cell.first)
                                                  : fmt::format("{}-{}", cell.first, cell.last));
  }
  if (count == 0) return;
  const bool missing = kind == RankCell::Kind::missing;
  out.add("<tr><td><span class=\"badge {}\">{}</span> {}</td><td>{}</td><td>{}</td></tr>\n",
          missing ? "missing" : "unread", missing ? "×" : "?", counted(count, "rank"),
          cut_end(ranges, ranges_width), missing ? "missing" : "not read");
}

void write_silent_hosts(const Snapshot& snapshot, Markup& out) {
  size_t count = 0;
  for (const Host& host : snapshot.hosts) {
    if (host.failure.empty() || ++count > limits::html_hosts) continue;
    if (count == 1) out.add("<h3>Hosts that did not answer</h3><ul class=\"silent\">");
    out.add("<li><span class=\"badge unread\">?</span> <strong>{}</strong> {}</li>\n", host.name,
            host.failure);
  }
  if (count > limits::html_hosts)
    out.add("<li>and {}</li>", counted(count - limits::html_hosts, "more host"));
  if (count > 0) out.add("</ul>");
}

}  // namespace

void write_class_badges(const Content& content, std::span<const ThreadRef> threads, Markup& out) {
  if (!content.report.job) return;
  std::set<size_t> classes;
  for (const ThreadRef ref : threads) {
    if (const auto index = content.list.class_led_by(ref)) classes.insert(*index);
  }
  size_t written = 0;
  for (const size_t index : classes) {
    if (written++ < most_badges) write_badge(index, out);
  }
  if (written > most_badges) out.add("<small>+{}</small> ", written - most_badges);
}

void write_ranks(const Content& content, Markup& out) {
  const JobReading& job = *content.report.job;
  const std::vector<RankCell> cells = rank_cells(content.report);
  out.add(
      "<section id=\"ranks\"><h2>Ranks</h2><p class=\"hint\">Ranks of one class are at the same place. "
      "An exclamation mark shows those at fault.<span class=\"scripted\"> Choose a rank or a class to see "
      "only its stacks.</span></p>\n");
  write_grid(content, cells, out);
  out.add("<table><tr><th>Class</th><th>Ranks</th><th>Where</th></tr>\n");
  const size_t shown = std::min(job.classes.size(), limits::html_classes);
  for (size_t i = 0; i < shown; ++i) write_class(content, i, out);
  write_absent(cells, RankCell::Kind::missing, out);
  write_absent(cells, RankCell::Kind::unread, out);
  out.add("</table>");
  if (shown < job.classes.size())
    out.add("<p class=\"gap\">and {}</p>", counted(job.classes.size() - shown, "more class"));
  write_silent_hosts(content.report.snapshot, out);
  out.add("</section>\n");
}

}  // namespace unknot::html
