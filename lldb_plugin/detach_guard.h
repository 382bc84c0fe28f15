// lldb leaves watchpoints in the processor when it detaches, and the next hit kills the process with SIGTRAP.
#pragma once

#include <lldb/API/SBDebugger.h>

namespace unknot {

// From now on, our watchpoints are disabled before anything that may detach.
void guard_detaching(lldb::SBDebugger& debugger);

}  // namespace unknot
