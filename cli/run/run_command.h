// `unknot run -- COMMAND`: its options, and the job's words, which no parser may touch.
#pragma once

#include <csignal>
#include <string>
#include <vector>

#include "core/commands/command.h"

namespace unknot {

// To be asked before this program installs any handler.
sigset_t ignored_signals();

// If `words` call for this command, the job's own are taken out of them.
Command run_command(std::vector<std::string>& words, const sigset_t& ignored);

Command watch_command();

}  // namespace unknot
