// What a command is. The shell, lldb and gdb all register from the same table of them.
#pragma once

#include <functional>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/base/result.h"
#include "core/base/saved_file.h"

namespace unknot {

enum class ExitStatus : int { success = 0, unreadable = 1, wrong_usage = 2, fault = 3 };

struct Console {
  std::ostream& out;
  std::ostream& err;
  bool color = false;  // Whether `out` is a terminal that wants it.
  size_t width = 120;
  FileSaver save_file;
  FileChecker check_file = nullptr;  // Only a front end that records has one.
};

// Parsing stores an option's value in the variable that it points to.
struct Option {
  using Variable = std::variant<bool*, std::string*, std::optional<int>*, std::optional<double>*,
                                std::vector<std::string>*, std::vector<int>*>;

  std::string_view name;   // "--thread". Without dashes, it takes the words that are not options.
  std::string_view value;  // How help calls its value: "TID|NAME". Empty for a flag.
  std::string_view help;
  Variable variable;
};

struct Command {
  std::string_view name;  // Empty for plain `unknot`.
  std::string_view help;
  std::vector<Option> options;
  std::function<Result<ExitStatus>(Console&)> action;
};

// The options' variables are not reset, so a table serves one command line.
struct CommandTable {
  std::vector<Command> commands;
  std::string_view examples;  // Ends the help.
};

// Parses `words` (without "unknot"), runs the command, and prints any error. It never throws.
ExitStatus run_command_line(const CommandTable& table, const std::vector<std::string>& words,
                            Console& console);

// The text of its --help.
std::string usage_of(const CommandTable& table, const Command& command);

// Prints text from a target safely, as run_command_line does.
void print_warning(Console& console, std::string_view warning);

// The line that follows an error's message under --json, by which a program can tell its kind. Empty for the
// kinds that no other host needs.
std::string_view error_kind_line(ErrorKind kind);

}  // namespace unknot
