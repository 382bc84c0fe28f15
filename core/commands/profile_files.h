// The file that --output asks for, in the format of another program.
#pragma once

#include "core/commands/command.h"
#include "core/reading/report.h"
#include "core/report/view.h"

namespace unknot {

struct ProfileFile {
  std::string path;    // "-" is standard output.
  std::string format;  // Empty: by the path's ending.

  std::vector<Option> options();
  Result<void> check() const;
  bool replaces_text() const { return path == "-"; }
  Result<void> save(const Report& report, const View& view, Console& console) const;
};

}  // namespace unknot
