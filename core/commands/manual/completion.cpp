#include "core/commands/manual/completion.h"

#include <fmt/format.h>

#include "core/commands/manual/arguments.h"

namespace unknot {
namespace {

// How each shell completes an ArgumentKind. The bash script knows these names.
struct Completer {
  std::string_view bash;
  std::string_view zsh;
};

Completer completer_for(ArgumentKind kind) {
  switch (kind) {
    case ArgumentKind::file: return {":file", "_files"};
    case ArgumentKind::folder: return {":folder", "_files -/"};
    case ArgumentKind::process: return {":process", "_unknot_processes"};
    case ArgumentKind::target: return {":process :file", "_unknot_targets"};
    case ArgumentKind::host: return {":host", "_hosts"};
    case ArgumentKind::command: return {":command", "_command_names -e"};
    default: return {":other", " "};
  }
}

std::string shell_quoted(std::string_view text) {
  std::string out = "'";
  for (const char c : text) out += c == '\'' ? "'\\''" : std::string(1, c);
  return out + "'";
}

// The command is the first word that is neither an option nor an option's value, as in the parser.
std::string options_with_values(const CommandTable& table) {
  std::string pattern;
  for (const Command& command : table.commands) {
    for (const Option& option : command.options) {
      const std::string word = fmt::format("{}|", option.name);
      if (!option.value.empty() && pattern.find(word) == pattern.npos) pattern += word;
    }
  }
  return pattern.substr(0, pattern.size() - 1);
}

std::string command_names(const CommandTable& table, std::string_view separator) {
  std::vector<std::string_view> names;
  for (const Command& command : table.commands) {
    if (!command.name.empty()) names.push_back(command.name);
  }
  return fmt::to_string(fmt::join(names, separator));
}

std::string bash_offer(const Option& option) {
  const ArgumentKind kind = argument_kind(option);
  return kind == ArgumentKind::choice ? fmt::to_string(fmt::join(choices_of(option), " "))
                                      : std::string(completer_for(kind).bash);
}

std::string bash_case(const Command& command) {
  std::string options = command.name.empty() ? "--help --version" : "--help";
  std::string values;
  std::string offer;
  for (const Option& option : command.options) {
    if (is_positional(option)) {
      if (offer.empty()) offer = bash_offer(option);
      continue;
    }
    options += fmt::format(" {}", option.name);
    if (!option.value.empty())
      values += fmt::format(" [{}]={}", option.name, shell_quoted(bash_offer(option)));
  }
  return fmt::format("    '{}')\n      options='{}'\n      values=({} )\n      offer={} ;;\n", command.name,
                     options, values, shell_quoted(offer));
}

constexpr std::string_view bash_script =
    R"script(# bash completion for unknot, made by `unknot completion bash`.
_unknot() {{
  local word=$2 previous=$3 command='' options offer each i first=1 passed_on=0
  local -A values
  # bash breaks --color=auto into three words.
  [[ $previous == = ]] && previous=${{COMP_WORDS[COMP_CWORD - 2]}}
  [[ $word == = ]] && word=''
  for ((i = 1; i < COMP_CWORD; i++)); do
    case ${{COMP_WORDS[i]}} in
      --) passed_on=$((i + 1)) first=0; break ;;
      {with_values}) [[ ${{COMP_WORDS[++i]}} == = ]] && ((i++)) ;;
      -?*) ;;
      {names}) ((first)) && command=${{COMP_WORDS[i]}}; first=0 ;;
      *) first=0 ;;
    esac
  done
  case $command in
{cases}  esac
  if ((passed_on)); then
    [[ $offer == :command && $passed_on == "$COMP_CWORD" ]] || offer=:file
  elif [[ $previous == --* && ${{values[$previous]+set}} ]]; then
    offer=${{values[$previous]}}
  elif [[ $word == -* ]]; then
    offer=$options
  elif ((first)); then
    offer+=' {words}'
  fi

  COMPREPLY=()
  for each in $offer; do
    local -a found=() processes=()
    case $each in
      :file) compopt -o filenames 2>/dev/null; mapfile -t found < <(compgen -f -- "$word") ;;
      :folder) compopt -o filenames 2>/dev/null; mapfile -t found < <(compgen -d -- "$word") ;;
      :host) mapfile -t found < <(compgen -A hostname -- "$word") ;;
      :command) mapfile -t found < <(compgen -c -- "$word") ;;
      :process)
        # All of a machine's processes would drown the other words.
        [[ $word == [0-9]* || $offer == :process ]] && processes=(/proc/[0-9]*)
        mapfile -t found < <(compgen -W "${{processes[*]#/proc/}}" -- "$word") ;;
      :other) ;;
      "$word"*) found=("$each") ;;
    esac
    COMPREPLY+=("${{found[@]}}")
  done
}}
complete -F _unknot unknot
)script";

std::string zsh_escaped(std::string_view text) {
  std::string out;
  for (const char c : text)
    out.append(c == '[' || c == ']' || c == ':' || c == '\\' ? "\\" : "").push_back(c);
  return out;
}

// In the notation of _arguments.
std::string zsh_specification(const Option& option) {
  const ArgumentKind kind = argument_kind(option);
  const std::string action = kind == ArgumentKind::choice
                                 ? fmt::format("({})", fmt::join(choices_of(option), " "))
                                 : std::string(completer_for(kind).zsh);
  const std::string_view many = repeats(option) ? "*" : "";
  if (is_positional(option)) {
    if (kind == ArgumentKind::command) return fmt::format("*:{}:_unknot_command", option.name);
    return fmt::format("{}:{}:{}", many, option.name, action);
  }
  if (option.value.empty()) return fmt::format("{}[{}]", option.name, zsh_escaped(option.help));
  return fmt::format("{}{}=[{}]:{}:{}", many, option.name, zsh_escaped(option.help),
                     zsh_escaped(option.value), action);
}

std::string zsh_case(const Command& command) {
  std::string text = fmt::format("    '{}') _arguments -S : '(- *)--help[Show the help]'", command.name);
  if (command.name.empty()) text += " '(- *)--version[Show the version]'";
  for (const Option& option : command.options)
    text += " \\\n      " + shell_quoted(zsh_specification(option));
  return text + " && result=0 ;;\n";
}

constexpr std::string_view zsh_script = R"script(#compdef unknot
# zsh completion for unknot, made by `unknot completion zsh`.
_unknot_processes() {{
  # _pids would offer only this terminal's processes.
  local -a ids lines
  local folder name expl
  for folder in /proc/<->(N/); do
    [[ ${{folder:t}} == $PREFIX* ]] && {{ read -r name <$folder/comm }} 2>/dev/null || continue
    ids+=(${{folder:t}}) lines+=("${{folder:t}} ${{(V)name}}")
  done
  _wanted processes expl process compadd -d lines -a ids
}}

_unknot_targets() {{
  if [[ $PREFIX == <-> ]]; then _alternative 'processes::_unknot_processes' 'files:file:_files'; else _files; fi
}}

_unknot_command() {{
  local start=${{words[(i)--]}}
  ((start < CURRENT)) || {{ _command_names -e; return }}
  shift $start words
  ((CURRENT -= start))
  _normal
}}

_unknot() {{
  local command='' i first=1 result=1
  local -a described=({described}
  )
  for ((i = 2; first && i < CURRENT; i++)); do
    case $words[i] in
      {with_values}) first=$((++i < CURRENT)) ;;
      --) first=0 ;;
      -?*) ;;
      {names}) command=$words[i] first=0; words[i]=(); ((CURRENT--)) ;;
      *) first=0 ;;
    esac
  done
  ((first)) && [[ $PREFIX != -* ]] && _describe -t commands command described && result=0
  case $command in
{cases}  esac
  return result
}}

if [[ $funcstack[1] == _unknot ]]; then _unknot "$@"; else compdef _unknot unknot; fi
)script";

}  // namespace

std::string bash_completion(const CommandTable& table) {
  std::string cases;
  for (const Command& command : table.commands) cases += bash_case(command);
  return fmt::format(bash_script, fmt::arg("with_values", options_with_values(table)),
                     fmt::arg("names", command_names(table, "|")),
                     fmt::arg("words", command_names(table, " ")), fmt::arg("cases", cases));
}

std::string zsh_completion(const CommandTable& table) {
  std::string cases;
  std::string described;
  for (const Command& command : table.commands) {
    cases += zsh_case(command);
    if (!command.name.empty())
      described += "\n    " + shell_quoted(fmt::format("{}:{}", command.name, command.help));
  }
  return fmt::format(zsh_script, fmt::arg("with_values", options_with_values(table)),
                     fmt::arg("names", command_names(table, "|")), fmt::arg("described", described),
                     fmt::arg("cases", cases));
}

}  // namespace unknot
