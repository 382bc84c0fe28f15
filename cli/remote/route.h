// How a command gets to a host: through ssh, srun, or a launcher of the user's.
#pragma once

#include <optional>

#include "cli/remote/launch.h"
#include "core/base/result.h"

namespace unknot {

inline constexpr std::string_view host_mark = "{}";

struct Route {
  Words launcher;  // The command follows. The host's name replaces each `host_mark`.
  std::optional<bool>
      uses_shell;  // It joins the command's words for a shell, as ssh does. Nothing if unknown.
  Words environment = own_environment();

  // `quoted`: for a shell to take apart again.
  Words command_for(std::string_view host, const Words& command, bool quoted) const;
};

Route ssh_route(double timeout_seconds);
// Of `--via LAUNCHER`. With `names_hosts`, a launcher that has no mark gets the host's name as its last word.
Result<Route> via_route(std::string_view launcher, bool names_hosts);

// Whether it means the same with and without a shell, apart from a leading "~/".
bool is_plain_word(std::string_view word);

}  // namespace unknot
