// Parsing a command line against the table, and the help that follows from it.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <ostream>
#include <system_error>

#include "core/base/unicode.h"
#include "core/base/version.h"
#include "core/commands/command.h"
#include "core/commands/manual/arguments.h"

namespace unknot {
namespace {

template <class Value>
CLI::Option* add_option(CLI::App& app, const std::string& name, const std::string& help, Value* variable) {
  if constexpr (std::is_same_v<Value, bool>) {
    return app.add_flag(name, *variable, help);
  } else {
    return app.add_option(name, *variable, help);
  }
}

void add_options(CLI::App& app, const Command& command) {
  for (const Option& option : command.options) {
    const std::string name(option.name);
    CLI::Option* added =
        std::visit([&](auto* variable) { return add_option(app, name, std::string(option.help), variable); },
                   option.variable);
    if (!name.starts_with('-')) {
      added->type_name("");
    } else if (!option.value.empty()) {
      // One value each time, or `--thread 1 4242` would swallow the target.
      added->allow_extra_args(false)->option_text(std::string(option.value));
    }
  }
}

std::string list_of_commands(const CommandTable& table) {
  std::string text = "Commands (each has its own --help):\n";
  for (const Command& command : table.commands) {
    if (command.name.empty()) continue;
    std::string name(command.name);
    name.resize(std::max<size_t>(name.size() + 1, 12), ' ');
    text += "  " + name + std::string(command.help) + "\n";
  }
  return text;
}

std::unique_ptr<CLI::App> parser_for(const CommandTable& table, const Command& command) {
  auto app = std::make_unique<CLI::App>(std::string(command.help), full_name(command));
  app->get_formatter()->column_width(26);
  app->set_help_flag("-h,--help", "Show this help");
  add_options(*app, command);
  if (command.name.empty()) {
    app->set_version_flag("--version", "unknot " + std::string(version()))->description("Show the version");
    app->footer(list_of_commands(table) + (table.examples.empty() ? "" : "\n") + std::string(table.examples));
  }
  return app;
}

bool takes_value(const CommandTable& table, std::string_view word) {
  return std::ranges::any_of(table.commands, [&](const Command& command) {
    return std::ranges::any_of(command.options,
                               [&](const Option& o) { return o.name == word && !o.value.empty(); });
  });
}

// The first word that is not an option names the command, if any does. Takes it out of `words`.
const Command* take_command(const CommandTable& table, std::vector<std::string>& words) {
  size_t first = 0;
  while (first < words.size() && words[first].starts_with("--") && words[first] != "--") {
    first += takes_value(table, words[first]) ? 2 : 1;
  }
  const auto named = [&](std::string_view name) {
    return std::ranges::find(table.commands, name, &Command::name);
  };
  auto command = first < words.size() && !words[first].empty() ? named(words[first]) : table.commands.end();
  if (command != table.commands.end()) {
    words.erase(words.begin() + static_cast<ptrdiff_t>(first));
  } else {
    command = named("");
  }
  return command == table.commands.end() ? nullptr : &*command;
}

Result<ExitStatus> parse_and_run(const CommandTable& table, std::vector<std::string> words,
                                 Console& console) {
  if (!words.empty() && words.front() == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  const Command* command = take_command(table, words);
  if (command == nullptr) return fail_usage("no such command");
  const auto app = parser_for(table, *command);
  try {
    std::ranges::reverse(words);  // As CLI11 wants them.
    app->parse(words);
  } catch (const CLI::Success& request) {
    app->exit(request, console.out, console.err);
    return ExitStatus::success;
  } catch (const CLI::ParseError& error) {
    return fail_usage(error.what(), "See `" + full_name(*command) + " --help`.");
  }
  return command->action(console);
}

ExitStatus report(const Error& error, Console& console) {
  console.err << "unknot: " << printable(error.cause) << "\n";
  if (!error.remedy.empty()) console.err << printable(error.remedy) << "\n";
  return error.wrong_usage ? ExitStatus::wrong_usage : ExitStatus::unreadable;
}

}  // namespace

ExitStatus run_command_line(const CommandTable& table, const std::vector<std::string>& words,
                            Console& console) {
  try {
    const auto status = parse_and_run(table, words, console);
    if (status) return *status;
    const ExitStatus failure = report(status.error(), console);
    if (std::ranges::count(words, "--json") > 0) console.err << error_kind_line(status.error().kind);
    return failure;
  } catch (const std::bad_alloc&) {
    return report({"out of memory", "Allow unknot more (see `ulimit -v`), or give it less to read at once."},
                  console);
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::resource_unavailable_try_again)
      return report({std::string("internal error: ") + error.what()}, console);
    return report(
        {"out of memory or processes: a thread cannot be started", "See `ulimit -v` and `ulimit -u`."},
        console);
  } catch (const std::exception& error) {
    return report({std::string("internal error: ") + error.what()}, console);
  }
}

std::string_view error_kind_line(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::no_job: return "unknot-error: no-job\n";
    case ErrorKind::several_jobs: return "unknot-error: several-jobs\n";
    default: return "";
  }
}

std::string usage_of(const CommandTable& table, const Command& command) {
  return parser_for(table, command)->help();
}

void print_warning(Console& console, std::string_view warning) {
  console.err << "unknot: warning: " << printable(warning) << "\n";
}

}  // namespace unknot
