// Counts what a text or a saved report holds while it is read, since a few bytes can ask for much memory.
#pragma once

#include <cstddef>

#include "core/base/result.h"

namespace unknot {

struct Census {
  size_t processes = 0;
  size_t threads = 0;
  size_t frames = 0;   // Those of a stack that is already known do not count.
  size_t records = 0;  // The items of any other list.

  bool within_limits() const;
  // Once it is not: what there is too much of, as "more than 10 threads", and the remedy.
  Error excess() const;
};

}  // namespace unknot
