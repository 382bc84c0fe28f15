// Where the core is that lldb has open.
#pragma once

#include <lldb/API/SBProcess.h>

#include <string>

namespace unknot {

// Empty if that cannot be told.
std::string core_path(lldb::SBProcess& process);

}  // namespace unknot
