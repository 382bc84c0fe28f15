// The threads that --thread and --rank ask for.
#pragma once

#include <vector>

#include "core/base/result.h"
#include "core/reading/report.h"
#include "core/report/view.h"

namespace unknot {

struct Selection {
  std::vector<std::vector<ThreadRef>> by_process;  // In the snapshot's order.
  std::vector<Group> groups;                       // The report's, with only these threads.
};

// Fails if one of the view's threads or ranks matches nothing.
Result<Selection> select_threads(const Report& report, const View& view);

}  // namespace unknot
