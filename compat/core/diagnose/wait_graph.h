// Who waits for whom in a report, and which threads will therefore never go on.
#pragma once

#include <vector>

#include "core/reading/report.h"

namespace unknot {

struct StuckThreads {
  std::vector<ThreadRef> members;  // A cycle, or one waiter whose lock's owner is gone.
  std::vector<ThreadRef> queued;
  bool abandoned = false;
  // What was assumed. Each makes a finding only likely.
  size_t passed_over = 0;        // Other threads of these processes, which only wait for work or for them.
  bool blocks_with_gil = false;  // A wait has no known owner, but all who could end it need the GIL.
  bool gil_holder_guessed = false;
};

std::vector<StuckThreads> find_stuck_threads(const Report& report);

}  // namespace unknot
