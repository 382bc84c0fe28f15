#include "tests/fuzz/every_page.h"

#include <sstream>

#include "core/diagnose/analyse.h"
#include "core/report/html/html_page.h"
#include "core/report/render.h"
#include "core/snapshot/json.h"
#include "tests/fuzz/fuzzer.h"

namespace unknot::fuzz {
namespace {

size_t count_threads(const Snapshot& snapshot) {
  size_t count = 0;
  for (const Process& process : snapshot.processes) count += process.threads.size();
  return count;
}

std::string rendered(const Report& report, const View& view) {
  std::ostringstream out;
  require(render(report, view, out).has_value(), "a view that selects nothing away can be rendered");
  return std::move(out).str();
}

void require_reading_back(const Report& report) {
  std::istringstream saved(rendered(report, {.json = true}));
  const auto again = read_snapshot_json(saved);
  require(again.has_value(), "a saved report reads back", again ? "" : again.error().cause);
  require(count_threads(*again) == count_threads(report.snapshot), "a saved report keeps every thread");
}

}  // namespace

void show_every_page(const Snapshot& snapshot, size_t variety) {
  static const Rules rules = load_rules({}).value();
  const Report report = analyse(snapshot, rules);
  size_t grouped = 0;
  for (const Group& group : report.groups) grouped += group.threads.size();
  require(grouped == count_threads(snapshot), "every thread is in one group");

  View view{.full = variety % 2 == 1, .python_only = variety % 5 == 1, .native_only = variety % 5 == 2};
  if (variety % 3 == 1) view.width = 1 + variety % 61;
  for (const Page page : {Page::summary, Page::stacks, Page::threads, Page::findings, Page::tasks}) {
    view.page = page;
    require_harmless(rendered(report, view));
  }
  // Each of these takes as long as all the rest.
  if (variety % 7 < 2) require_reading_back(report);
  if (variety % 7 > 4) {
    std::ostringstream html;
    write_html(report, select_threads(report, view).value(), view, html);
    require_harmless(html.view());
  }
}

}  // namespace unknot::fuzz
