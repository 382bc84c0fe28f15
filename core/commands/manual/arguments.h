// How a command is spelled and what its options take, as the table's own words for it tell.
#pragma once

#include <string_view>
#include <vector>

#include "core/commands/command.h"

namespace unknot {

enum class ArgumentKind : uint8_t { other, choice, file, folder, process, target, host, command };

// "unknot bt"
std::string full_name(const Command& command);

bool is_positional(const Option& option);
bool repeats(const Option& option);

// From a help that is just "auto, always or never". Empty for any other.
std::vector<std::string_view> choices_of(const Option& option);
// From those, or from the name of its value: FILE, DIR, PID and so on.
ArgumentKind argument_kind(const Option& option);

}  // namespace unknot
