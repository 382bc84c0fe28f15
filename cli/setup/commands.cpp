#include "cli/setup/commands.h"

#include <fmt/core.h>

#include <memory>
#include <ostream>

#include "cli/setup/doctor.h"
#include "cli/setup/init_files.h"
#include "core/base/embedded.h"
#include "core/commands/manual/completion.h"
#include "core/commands/manual/reference.h"

namespace unknot {

std::span<const EmbeddedFile> builtin_notices();  // packaging/Notices.cmake makes it.

namespace {

struct Form {
  std::string_view name;
  std::string (*text)(const CommandTable&);
};

// A command that prints the table in one of two forms, which `argument` names.
Command printing(const CommandTable& table, std::string_view name, std::string_view help, Option argument,
                 Form first, Form second) {
  const auto chosen = std::make_shared<std::string>();
  argument.variable = chosen.get();
  return {name, help, {argument}, [=, &table](Console& console) -> Result<ExitStatus> {
            if (*chosen != first.name && *chosen != second.name)
              return fail_usage(fmt::format("`unknot {}` takes {}", name, argument.help));
            console.out << (*chosen == first.name ? first : second).text(table);
            return ExitStatus::success;
          }};
}

Result<ExitStatus> print_notices(Console& console) {
  for (const EmbeddedFile& file : builtin_notices()) console.out << file.content;
  return ExitStatus::success;
}

}  // namespace

void add_setup_commands(CommandTable& table) {
  table.commands.insert(
      table.commands.end(),
      {setup_command(),
       doctor_command(),
       printing(table, "completion", "Print the script that completes these commands in a shell.",
                {"SHELL", "", "bash or zsh"}, {"bash", bash_completion}, {"zsh", zsh_completion}),
       printing(table, "manual", "Print the reference of all commands and options.",
                {"FORMAT", "", "man or markdown"}, {"man", man_page}, {"markdown", markdown_reference}),
       {"notices", "Print the licences of unknot and of the libraries in it.", {}, print_notices}});
}

}  // namespace unknot
