// The reference of all commands and options, as a man page and as Markdown.
#pragma once

#include <string>

#include "core/commands/command.h"

namespace unknot {

// `table` is the shell's. Both add the commands that only the debuggers have.
std::string man_page(const CommandTable& table);
std::string markdown_reference(const CommandTable& table);

}  // namespace unknot
