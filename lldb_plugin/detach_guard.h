// lldb leaves watchpoints in the processor when it detaches, and the next hit kills the process with SIGTRAP.
#pragma once

#include <lldb/API/SBDebugger.h>
#include <lldb/API/SBProcess.h>

namespace unknot {

// From now on, our watchpoints are disabled before any command that may detach. Where `process` may be left
// without one, the user is warned.
void guard_detaching(lldb::SBDebugger& debugger, lldb::SBProcess process);

}  // namespace unknot
