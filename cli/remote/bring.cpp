#include "cli/remote/bring.h"

#include <fmt/core.h>

#include <filesystem>

namespace unknot {

// The file loses its name before it gets its content, so nothing is left however the command ends. `test -x`
// fails on a noexec mount. The script is one line without "!", which a csh login would not pass on.
Words receiving_command() {
  constexpr std::string_view script =
      R"(give_up() {{ printf "unknot: %s\n%s\n" "$1" "$2" >&2; exit 1; }}; )"
      R"(for folder in "${{TMPDIR:-/tmp}}" /tmp /dev/shm "$HOME"; do )"
      R"(file=$(mktemp "$folder/.unknot-XXXXXX" 2>/dev/null) || continue; )"
      R"(exec 3>"$file" 4<"$file"; rm -f "$file"; copy=/proc/self/fd/4; )"
      R"(chmod 700 $copy && test -x $copy || continue; )"
      R"(cat >&3 || give_up "the program could not be stored in $folder" "Make room there."; exec 3>&-; )"
      R"([ $(wc -c <$copy) -eq {} ] || give_up "the program did not arrive whole" )"
      R"("The launcher must pass its input on, with no terminal: give kubectl or docker -i."; )"
      R"(exec $copy "$@"; done; )"
      R"(give_up "no folder there can hold a program" "Set TMPDIR there to one that is not noexec.")";
  std::error_code error;
  return {"sh", "-c", fmt::format(script, std::filesystem::file_size(own_program, error)), "sh"};
}

}  // namespace unknot
