#include "core/report/missing_files.h"

#include <fmt/core.h>

#include <ostream>
#include <set>

#include "core/base/unicode.h"

namespace unknot {

void print_missing_files(const Snapshot& snapshot, std::ostream& out) {
  std::set<std::pair<std::string_view, std::string_view>> shown;
  for (const Process& process : snapshot.processes) {
    for (const auto& [path, build_id] : process.missing_files) {
      if (shown.empty()) out << "\nMissing files, with their build-ids:\n";
      if (!shown.emplace(path.view(), build_id.view()).second) continue;
      out << fmt::format("  {:40}  {}\n", build_id.empty() ? "unknown" : printable(build_id.view()),
                         printable(path.view()));
    }
  }
}

}  // namespace unknot
