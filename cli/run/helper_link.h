// How `unknot watch --helper` and Python's unknot.watch() talk. Standard input and standard error are one
// socket, and standard output is where messages belong.
//
// 1. We fork, so that the watched process has no new child to wait for, and say "helper PID".
// 2. It allows that process to trace it, and sends a byte.
// 3. We try to read it, and say "ready" or print the error.
// 4. Another byte ends the watch. The socket's end does not: the process may close it, or exec.
// 5. The process waits for the end of what we say. While we wait for it to exit, that end must come first.
#pragma once

#include "core/base/result.h"

namespace unknot {

// Steps 1 and 2. Only the new process returns. There must be no other threads yet.
Result<void> become_helper();
// Step 3.
void announce_readiness();
// Step 5.
void announce_end();

}  // namespace unknot
