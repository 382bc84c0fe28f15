// What a thread could still do, judged by its own wait and frames.
#pragma once

#include <vector>

#include "core/reading/report.h"

namespace unknot {

// Its wait is over, but it has yet to leave the call.
bool is_woken(const Thread& thread);
// Its wait, if no timeout will end that.
const Wait* endless_wait(const Report& report, ThreadRef ref);
// It waits without end and without a known owner, for something that only its own process can give.
bool is_dormant(const Report& report, ThreadRef ref);
// It is dormant, idle in a pool or a mere heartbeat, so it cannot be the first of its process to act.
bool is_passive(const Report& report, ThreadRef ref);

// It has no Python frames and is neither idle nor passive, so it may yet run a Python callback.
bool may_call_back(const Report& report, ThreadRef ref);
// The interpreter made its blocking call, so it does nothing more until it has the GIL.
bool returns_to_interpreter(const Report& report, ThreadRef ref);
// For a text, which seldom names the GIL's holder: every thread that could be it. Empty if that is unknown.
std::vector<ThreadRef> gil_suspects(const Report& report, size_t process);

}  // namespace unknot
