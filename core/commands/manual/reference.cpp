#include "core/commands/manual/reference.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/base/scan.h"
#include "core/base/version.h"
#include "core/commands/interactive/commands.h"
#include "core/commands/manual/arguments.h"

namespace unknot {
namespace {

struct Entry {
  std::string term;
  std::string meaning;
};

struct Section {
  std::string title;
  std::string prose;
  std::string verbatim;
  std::string_view terms_are;
  std::vector<Entry> entries;
};

std::string spelling(const Option& option) {
  return option.value.empty() ? std::string(option.name) : fmt::format("{} {}", option.name, option.value);
}

// Its arguments are explained after its help, unless the command before it has the same.
Entry entry_for(const Command& command, std::string& last_explained) {
  Entry entry{full_name(command), std::string(command.help)};
  if (!std::ranges::all_of(command.options, is_positional)) entry.term += " [OPTIONS]";
  std::vector<std::string> literal_words;
  std::string placeholders;
  std::string explained;
  for (const Option& option : command.options) {
    if (!is_positional(option)) continue;
    explained += fmt::format(" {}: {}.", option.name, option.help);
    if (is_upper(option.name.front())) {
      placeholders += fmt::format(" {}{}", option.name, repeats(option) ? "..." : "");
    } else {
      literal_words.emplace_back(option.name);
    }
  }
  if (!literal_words.empty()) entry.term += fmt::format(" {} ...", fmt::join(literal_words, "|"));
  entry.term += placeholders;
  if (std::exchange(last_explained, explained) != explained) entry.meaning += explained;
  return entry;
}

Section list_commands(std::string title, std::string prose, const std::vector<Command>& commands) {
  Section section{.title = std::move(title), .prose = std::move(prose), .terms_are = "Command"};
  std::string explained;
  for (const Command& command : commands) section.entries.push_back(entry_for(command, explained));
  return section;
}

// Each option stands once, under the commands that share it.
void add_options(std::vector<Section>& sections, const CommandTable& table) {
  for (const Command& command : table.commands) {
    for (const Option& option : command.options) {
      if (is_positional(option)) continue;
      const auto is_same = [&](const Option& other) {
        return other.name == option.name && other.help == option.help;
      };
      std::vector<std::string_view> users;
      for (const Command& user : table.commands) {
        if (std::ranges::any_of(user.options, is_same)) users.push_back(user.name);
      }
      if (users.front() != command.name) continue;
      if (users.front().empty()) users.front() = "unknot";
      const std::string title = fmt::format("Options of {}", fmt::join(users, ", "));
      auto section = std::ranges::find(sections, title, &Section::title);
      if (section == sections.end())
        section = sections.insert(section, {.title = title, .terms_are = "Option"});
      section->entries.push_back({spelling(option), std::string(option.help)});
    }
  }
}

// The end of the help has paragraphs such as "Exit status: ..." and "Examples:" with lines below it.
void add_end_of_help(std::vector<Section>& sections, std::string_view text) {
  while (!text.empty()) {
    const std::string_view paragraph = text.substr(0, text.find("\n\n"));
    text.remove_prefix(std::min(text.size(), paragraph.size() + 2));
    const size_t colon = paragraph.find(':');
    const bool has_title = colon < paragraph.find('\n') && colon + 1 < paragraph.size();
    Section section{.title = std::string(has_title ? paragraph.substr(0, colon) : "Notes")};
    const bool is_list = has_title && paragraph[colon + 1] == '\n';
    (is_list ? section.verbatim : section.prose) = has_title ? paragraph.substr(colon + 2) : paragraph;
    sections.push_back(std::move(section));
  }
}

std::vector<Section> sections_of(const CommandTable& table) {
  std::vector<Section> sections{list_commands(
      "Commands", "Each has its own --help, and unknot --version gives the release.", table.commands)};
  add_options(sections, table);
  std::string rest;
  sections.push_back(
      list_commands("In a debugger",
                    "Inside lldb and gdb the reports take no TARGET: they show the debugger's own. There, "
                    "unknot bt shows the\n"
                    "selected thread, and unknot bt all every thread. These commands exist only there.",
                    interactive_commands(nullptr, rest)));
  add_end_of_help(sections, table.examples);
  return sections;
}

std::string roff(std::string_view text) {
  std::string out;
  for (const char c : text) {
    if (c == '.' && (out.empty() || out.back() == '\n')) out += "\\&";
    switch (c) {
      case '\\': out += "\\e"; break;
      case '-': out += "\\-"; break;
      case '\'': out += "\\(aq"; break;
      case '`': out += "\\(ga"; break;
      case '~': out += "\\(ti"; break;
      default: out += c;
    }
  }
  return out;
}

std::string escaped(std::string_view text, std::string_view special) {
  std::string out;
  for (const char c : text) out.append(special.find(c) != special.npos ? "\\" : "").push_back(c);
  return out;
}

}  // namespace

std::string man_page(const CommandTable& table) {
  std::string page = fmt::format(R"(.TH UNKNOT 1 "" "unknot {}" "User Commands"
.nh
.ad l
.SH NAME
unknot \- tell why a Python program with native code hangs or crashed
.SH SYNOPSIS
.B unknot
.RI [ COMMAND "] [" OPTIONS "] " TARGET ...
.SH DESCRIPTION
unknot shows each thread as one stack of Python and C/C++ frames, and names the cause of a hang or crash.
It needs no debug info, and runs no code in the target.
Reports go to standard output, and warnings to standard error.
)",
                                 version());
  for (Section& section : sections_of(table)) {
    std::ranges::transform(section.title, section.title.begin(), [](char c) { return std::toupper(c); });
    page += fmt::format(".SH {}\n", roff(section.title));
    if (!section.prose.empty()) page += roff(section.prose) + "\n";
    if (!section.verbatim.empty()) page += fmt::format(".nf\n{}\n.fi\n", roff(section.verbatim));
    for (const Entry& entry : section.entries) {
      page += fmt::format(".TP\n\\fB{}\\fR\n{}\n", roff(entry.term), roff(entry.meaning));
    }
  }
  return page +
         ".SH SEE ALSO\n.BR gdb (1),\n.BR lldb (1),\n.BR core (5),\n"
         "and the pages in share/doc/unknot/docs.\n";
}

std::string markdown_reference(const CommandTable& table) {
  std::string page =
      "# Commands\n\nThis page is made from the table of commands: "
      "`build/bin/unknot manual markdown > docs/commands.md`.\n";
  for (const Section& section : sections_of(table)) {
    page += fmt::format("\n## {}\n", section.title);
    if (!section.prose.empty()) page += fmt::format("\n{}\n", section.prose);
    if (!section.verbatim.empty()) page += fmt::format("\n```\n{}\n```\n", section.verbatim);
    if (!section.entries.empty()) page += fmt::format("\n| {} | Meaning |\n|---|---|\n", section.terms_are);
    for (const Entry& entry : section.entries) {
      page += fmt::format("| `{}` | {} |\n", escaped(entry.term, "|"), escaped(entry.meaning, "|<*~"));
    }
  }
  return page;
}

}  // namespace unknot
