// Why a host gave no report, from what its launcher printed.
#pragma once

#include <optional>

#include "cli/remote/launch.h"
#include "core/base/result.h"

namespace unknot {

// The line of a program's last output that says most about its failure.
std::string telling_line(std::string_view output);

// `said` is the end of all that the launcher printed.
Error explain_exit(int status, std::string_view said);
// Why the kernel or the loader refused a program that is there.
std::optional<Error> start_failure(int status, std::string_view said, std::string_view program);
bool lacks_program(int status, std::string_view said, std::string_view program);
// sshd turns away some of many connections that come at once, as they do through a jump host.
bool was_turned_away(std::string_view said);

}  // namespace unknot
