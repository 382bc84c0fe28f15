// Scripts that complete the table's commands, options and values in a shell.
#pragma once

#include <string>

#include "core/commands/command.h"

namespace unknot {

std::string bash_completion(const CommandTable& table);
std::string zsh_completion(const CommandTable& table);

}  // namespace unknot
