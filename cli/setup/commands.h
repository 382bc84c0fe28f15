// The commands about unknot itself: setup, doctor, its manual, completion and notices.
#pragma once

#include "core/commands/command.h"

namespace unknot {

// Some of them describe `table`, as it is when they run.
void add_setup_commands(CommandTable& table);

}  // namespace unknot
