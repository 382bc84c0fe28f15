// How a report names the kind and the certainty of a finding.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "core/reading/finding.h"
#include "core/snapshot/json_fields.h"

namespace unknot {

// As the JSON has them, in the order of the values.
constexpr auto json_names(FindingKind) {
  return std::to_array<std::string_view>({"deadlock", "abandoned-lock", "crash", "exception", "straggler",
                                          "collective-mismatch", "missing-rank", "busy", "blocked"});
}

// "Abandoned lock (likely): ..."
inline std::string finding_title(const Finding& finding) {
  std::string title(json_names(finding.kind).at(static_cast<size_t>(finding.kind)));
  title.front() = static_cast<char>(title.front() - 'a' + 'A');
  std::ranges::replace(title, '-', ' ');
  title.append(" (").append(json_names(finding.certainty).at(static_cast<size_t>(finding.certainty)));
  return title.append("): ").append(finding.summary);
}

}  // namespace unknot
