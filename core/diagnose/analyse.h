// From a snapshot to a report: the one list of analyses, and the order of what they find.
#pragma once

#include "core/reading/report.h"

namespace unknot {

// `snapshot` and `rules` must outlive the report.
Report analyse(const Snapshot& snapshot, const Rules& rules);

}  // namespace unknot
