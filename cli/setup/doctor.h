// `unknot doctor`: what on this machine would keep unknot from working, and each remedy.
#pragma once

#include "core/commands/command.h"

namespace unknot {

Command doctor_command();

}  // namespace unknot
