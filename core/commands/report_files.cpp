#include "core/commands/report_files.h"

#include <algorithm>
#include <cstdlib>
#include <set>

#include "core/report/html/html_page.h"
#include "core/report/pages.h"

namespace unknot {
namespace {

bool is_standard_output(const std::string& path) { return path == "-" || path == "/dev/stdout"; }

// A debugger's command line has not been through a shell.
std::string with_home(const std::string& path) {
  const char* home = std::getenv("HOME");
  return path.starts_with("~/") && home != nullptr ? home + path.substr(1) : path;
}

}  // namespace

Result<void> ReportFiles::check(const View& view) const {
  std::set<std::string> taken;
  if (view.json && std::ranges::none_of(json, is_standard_output)) taken.insert("standard output");
  for (const auto& [option, paths] : {std::pair("--html", &html), std::pair("--save", &json)}) {
    for (const std::string& path : *paths) {
      if (path.empty() || path.starts_with("--"))
        return fail_usage(std::string(option) + " needs a file's name");
      const std::string place = is_standard_output(path) ? "standard output" : path;
      if (!taken.insert(place).second)
        return fail_usage("two reports would go to " + place, "Give each one a different file.");
    }
  }
  return {};
}

bool ReportFiles::replace_text() const {
  return std::ranges::any_of(html, is_standard_output) || std::ranges::any_of(json, is_standard_output);
}

std::vector<std::string> ReportFiles::paths() const {
  std::vector<std::string> all;
  for (const auto* given : {&json, &html}) {
    for (const std::string& path : *given) {
      if (!is_standard_output(path)) all.push_back(with_home(path));
    }
  }
  return all;
}

Result<void> ReportFiles::save(const Report& report, const View& view, Console& console) const {
  if (html.empty() && json.empty()) return {};
  const auto selection = select_threads(report, view);
  if (!selection) return tl::unexpected(selection.error());
  Result<void> outcome;
  for (const auto& [write, paths] : {std::pair(&write_json, &json), std::pair(&write_html, &html)}) {
    const FileContent content = [&, write = write](std::ostream& out) {
      write(report, *selection, view, out);
    };
    for (const std::string& path : *paths) {
      if (is_standard_output(path)) {
        content(console.out);
      } else if (auto saved = console.save_file(with_home(path), content); outcome) {
        outcome = std::move(saved);
      }
    }
  }
  return outcome;
}

}  // namespace unknot
