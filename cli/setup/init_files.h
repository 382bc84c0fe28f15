// `unknot setup`: the line that loads the plugin, in each debugger's init file.
#pragma once

#include <string_view>

#include "core/commands/command.h"

namespace unknot {

Command setup_command();

// Whether the user's init file for that debugger loads `script`, and no other copy of it.
bool loads_at_start(std::string_view debugger, const std::string& script);

}  // namespace unknot
