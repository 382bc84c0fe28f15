#include "core/commands/manual/arguments.h"

#include "core/base/scan.h"

namespace unknot {

std::string full_name(const Command& command) {
  return command.name.empty() ? "unknot" : "unknot " + std::string(command.name);
}

bool is_positional(const Option& option) { return !option.name.starts_with('-'); }

bool repeats(const Option& option) {
  return std::holds_alternative<std::vector<std::string>*>(option.variable) ||
         std::holds_alternative<std::vector<int>*>(option.variable);
}

std::vector<std::string_view> choices_of(const Option& option) {
  std::string_view help = option.help;
  std::vector<std::string_view> choices{take_word(help)};
  while (choices.back().ends_with(',')) {
    choices.back().remove_suffix(1);
    choices.push_back(take_word(help));
  }
  if (take_word(help) != "or") return {};
  choices.push_back(take_word(help));
  if (!help.empty()) return {};
  return choices;
}

ArgumentKind argument_kind(const Option& option) {
  if (!choices_of(option).empty()) return ArgumentKind::choice;
  const std::string_view name = is_positional(option) ? option.name : option.value;
  if (name.starts_with("FILE") || name == "PATH") return ArgumentKind::file;
  if (name.starts_with("DIR")) return ArgumentKind::folder;
  if (name == "PID") return ArgumentKind::process;
  if (name == "TARGET" || name.starts_with("PID|")) return ArgumentKind::target;
  if (name.starts_with("HOST") || option.name == "--hosts") return ArgumentKind::host;
  if (name == "COMMAND") return ArgumentKind::command;
  return ArgumentKind::other;
}

}  // namespace unknot
