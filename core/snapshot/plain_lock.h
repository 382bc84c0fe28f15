// What the frames of a process say about a lock that is held, and that records no owner.
#pragma once

#include <optional>
#include <vector>

#include "core/base/address.h"
#include "core/base/text.h"

namespace unknot {

enum class LockRelation : uint8_t {
  inside_with,
  between_calls,  // An acquire() has returned on every path to the frame's place, and a release() is to come.
  may_have_acquired,
  may_release,
};

// Of one Python frame.
struct LockUse {
  LockRelation relation = LockRelation::inside_with;
  std::optional<ThreadId> tid;  // Missing if the frame's thread is gone.
  Text function;
  Text file;
  int line = 0;
  bool may_have_let_go = false;  // By release() or in Condition.wait, here or in a function that it called.
  bool waits_for_it = false;     // Its thread does.
  bool inherited = false;        // A worker runs on top of the frame that forked it, and never returns there.
};

struct PlainLock {
  std::optional<Address> address;  // The global import lock has none up to 3.11.
  std::vector<LockUse> uses;
  bool all_frames_read = true;  // False if some were damaged, or a thread has yet to run its first.
};

}  // namespace unknot
