#include "cli/setup/init_files.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <memory>

#include "cli/environment.h"
#include "cli/setup/plugins.h"
#include "core/base/file.h"
#include "core/base/scan.h"
#include "core/base/unicode.h"
#include "core/commands/split_words.h"
#include "core/rules/limits.h"
#include "system/saved_file.h"

namespace unknot {
namespace {

namespace fs = std::filesystem;

// Each debugger reads only the first of its files that exists.
Result<fs::path> init_file(std::string_view debugger) {
  const fs::path home(environment("HOME"));
  if (home.empty()) return fail("HOME is not set, so the debuggers read no init file", "Set it.");
  const fs::path config(environment("XDG_CONFIG_HOME"));
  const fs::path preferred = debugger == "lldb"
                                 ? home / ".lldbinit-lldb"
                                 : (config.empty() ? home / ".config" : config) / "gdb/gdbinit";
  std::error_code error;
  return fs::exists(preferred, error) ? preferred : home / fmt::format(".{}init", debugger);
}

Result<std::string> read_init_file(const fs::path& file) {
  if (access(file.c_str(), F_OK) != 0 && errno == ENOENT) return std::string();
  return read_regular_file(file.native(), limits::settings_file_bytes);
}

// The copy of our script that `line` loads, if any.
std::optional<fs::path> script_loaded_by(std::string_view debugger, std::string_view line) {
  line = trim(line.substr(0, line.find_first_of("\r\n")));
  std::string script;
  if (debugger == "gdb") {
    if (take_word(line) != "source") return std::nullopt;
    script = trim(line);
  } else {
    const std::vector<std::string> words = split_words(line);
    if (words.size() < 4 || words[0] != "command" || words[1] != "script" || words[2] != "import")
      return std::nullopt;
    // A line that imports other scripts as well is the user's own work.
    const auto is_option = [](const std::string& word) { return word.starts_with('-'); };
    if (!std::all_of(words.begin() + 3, words.end() - 1, is_option)) return std::nullopt;
    script = words.back();
  }
  if (base_name(script) != fmt::format("unknot_{}.py", debugger)) return std::nullopt;
  if (script.starts_with("~/")) script.replace(0, 1, environment("HOME"));
  return script;
}

// `content` with exactly one line that loads the plugin, where the first such line was, or at the end.
std::string with_plugin(std::string_view content, std::string_view debugger, const std::string& script) {
  const std::string line_end = contains(content, "\r\n") ? "\r\n" : "\n";
  const std::string wanted = loading_command(debugger, script) + line_end;
  std::string changed;
  bool placed = false;
  while (!content.empty()) {
    const std::string_view line = content.substr(0, std::min(content.find('\n'), content.size() - 1) + 1);
    content.remove_prefix(line.size());
    const auto loaded = script_loaded_by(debugger, line);
    std::error_code error;
    if (!loaded) {
      changed += line;
    } else if (!std::exchange(placed, true)) {
      changed += fs::equivalent(*loaded, script, error) ? line : wanted;
    }
  }
  if (placed) return changed;
  return changed + (changed.empty() || changed.back() == '\n' ? "" : line_end) + wanted;
}

tl::unexpected<Error> cannot_write(const fs::path& file) {
  return fail(fmt::format("cannot write {}: {}", file.native(), std::strerror(errno)),
              "Add the line by hand.");
}

Result<void> append_to(const fs::path& file, std::string_view text) {
  std::ofstream out(file, std::ios::app | std::ios::binary);
  if (!(out << text << std::flush)) return cannot_write(file);
  return {};
}

// A full disk must not cost the user the file, so a new one takes its place, behind any symbolic link.
Result<void> rewrite(const fs::path& link, std::string_view content) {
  std::error_code error;
  const fs::path file = fs::canonical(link, error);
  struct stat old{};
  if (access(link.c_str(), W_OK) != 0 || stat(file.c_str(), &old) != 0) return cannot_write(link);
  return save_file(file, [&](std::ostream& out) { out << content; }).map([&] {
    std::ignore = chown(file.c_str(), old.st_uid, old.st_gid);  // Only root can, and only root needs to.
    chmod(file.c_str(), old.st_mode & ALLPERMS);
  });
}

// Says whether the line has yet to be added.
Result<bool> set_up(std::string_view debugger, bool add, std::ostream& out) {
  const auto script = find_plugin(debugger);
  if (!script) return tl::unexpected(script.error());
  if (script->find_first_of("\r\n") != script->npos)
    return fail("unknot's path has a line break, which an init file cannot hold", "Move unknot elsewhere.");
  const auto file = init_file(debugger);
  const auto show = [&](std::string_view heading) {
    out << heading << ' ' << printable(file ? file->native() : fmt::format("~/.{}init", debugger)) << ":\n"
        << printable(loading_command(debugger, *script)) << "\n\n";
  };
  const auto content = file.and_then(read_init_file);
  if (!content) {
    show("# For");
    return tl::unexpected(content.error());
  }
  const std::string changed = with_plugin(*content, debugger, *script);
  if (changed == *content || !add) {
    show(changed == *content ? "# Already in" : "# For");
    return changed != *content;
  }
  const bool appends = changed.starts_with(*content);
  const auto written = appends ? append_to(*file, changed.substr(content->size())) : rewrite(*file, changed);
  show(!written ? "# For" : appends ? "# Added to" : "# In place of an older line in");
  return written.map([] { return false; });
}

struct SetupRequest {
  std::string debugger;
  bool add = false;
};

Result<ExitStatus> run_setup(const SetupRequest& request, Console& console) {
  if (!request.debugger.empty() && std::ranges::count(debugger_names, request.debugger) == 0)
    return fail_usage("`unknot setup` takes lldb, gdb or nothing");
  bool any_left = false;
  for (const std::string_view debugger : debugger_names) {
    if (!request.debugger.empty() && request.debugger != debugger) continue;
    const auto left = set_up(debugger, request.add, console.out);
    console.out.flush();
    if (!left) print_warning(console, fmt::format("{}. {}", left.error().cause, left.error().remedy));
    any_left |= left.value_or(false);
  }
  if (any_left) console.out << "# `unknot setup --add` adds what is missing.\n";
  return ExitStatus::success;
}

}  // namespace

Command setup_command() {
  const auto request = std::make_shared<SetupRequest>();
  return {
      "setup",
      "Print the lines that load the plugins, for ~/.lldbinit and ~/.gdbinit.",
      {{"DEBUGGER", "", "lldb or gdb", &request->debugger},
       {"--add", "", "Add each line to its file, once, in place of any from another install", &request->add}},
      [request](Console& console) { return run_setup(*request, console); }};
}

bool loads_at_start(std::string_view debugger, const std::string& script) {
  const auto content = init_file(debugger).and_then(read_init_file);
  return content && with_plugin(*content, debugger, script) == *content;
}

}  // namespace unknot
