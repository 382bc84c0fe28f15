// The files that --html and --save ask for.
#pragma once

#include <string>
#include <vector>

#include "core/commands/command.h"
#include "core/reading/report.h"
#include "core/report/view.h"

namespace unknot {

// "-" is standard output.
struct ReportFiles {
  std::vector<std::string> html;
  std::vector<std::string> json;

  Result<void> check(const View& view) const;
  // Whether one of them takes standard output.
  bool replace_text() const;
  // Those that are not standard output.
  std::vector<std::string> paths() const;
  // Tries each file, and gives the first failure.
  Result<void> save(const Report& report, const View& view, Console& console) const;
};

}  // namespace unknot
