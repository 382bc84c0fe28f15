// The `unknot` program: the table of commands, on this terminal.
#include <malloc.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <iostream>

#include "cli/environment.h"
#include "cli/job/job_source.h"
#include "cli/launchers.h"
#include "cli/record/top_command.h"
#include "cli/run/run_command.h"
#include "cli/setup/commands.h"
#include "cli/shell_source.h"
#include "core/base/scan.h"
#include "core/base/units.h"
#include "core/commands/debugger.h"
#include "system/proc_files.h"
#include "system/saved_file.h"

namespace unknot {
namespace {

constexpr std::string_view examples = R"(Examples:
  unknot 4242                       what process 4242 is doing, and what is wrong
  unknot why 4242                   only the findings, with all their evidence
  unknot bt 4242 --thread prefetch  one thread's Python and native frames
  unknot job                        which rank holds a training job up
  unknot record --duration 10 4242  where a slow process or job spends its time
  unknot core.4242                  why it crashed; the core alone is enough
  unknot --json 4242 > hang.json    save a report, and later: unknot hang.json
  unknot - < backtrace.txt          shorten a backtrace from a bug report
  unknot run -- python train.py     run a job, and save a report if it stalls or crashes
  unknot gdb 4242                   go on in a debugger

Exit status: 0 if there is a report, 1 if the target cannot be read, 2 for wrong usage,
3 for a fault with --fail-on-fault.)";

volatile std::sig_atomic_t reader_has_left = 0;

// libdw asserts that some of its allocations succeed. Any other abort goes on once this returns.
void explain_abort(int /*signal*/) {
  if (errno != ENOMEM) return;
  constexpr std::string_view message =
      "unknot: out of memory\nAllow unknot more (see `ulimit -v`), or give it less to read at once.\n";
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, message.data(), message.size());
  _exit(static_cast<int>(ExitStatus::unreadable));
}

Console this_terminal() {
  Console console{std::cout, std::cerr};
  console.save_file = save_file;
  console.check_file = check_saveable;
  console.color =
      isatty(STDOUT_FILENO) != 0 && environment("NO_COLOR").empty() && environment("TERM") != "dumb";
  winsize window{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0) console.width = window.ws_col;
  if (const auto columns = parse_number<uint16_t>(environment("COLUMNS")); columns > 0)
    console.width = *columns;
  return console;
}

// Without this, `unknot up` would be told that there is no such file.
std::optional<Command> debugger_only_command(const CommandTable& table, const std::string& name) {
  if (!std::ranges::all_of(name, is_letter) || std::ranges::count(table.commands, name, &Command::name) > 0 ||
      access(name.c_str(), F_OK) == 0 ||
      std::ranges::count(debugger_command_help(), name, &CommandHelp::name) == 0)
    return std::nullopt;
  return Command{name, "", {}, [&name](Console&) -> Result<ExitStatus> {
                   return fail_usage("`unknot " + name + "` works only inside gdb or lldb",
                                     "Start one with `unknot gdb TARGET` or `unknot lldb TARGET`.");
                 }};
}

ExitStatus run(std::vector<std::string> words) {
  const sigset_t ignored = ignored_signals();
  std::ios::sync_with_stdio(false);
#ifdef M_TOP_PAD
  // The stop runs on a thread of its own, whose heap glibc would grow by one system call for each page.
  mallopt(M_ARENA_MAX, 1);
  mallopt(M_TOP_PAD, 4 * limits::MiB);
#endif
  // `unknot ... | head` is no failure. Unlike SIG_IGN, a handler is not handed down to a debugger.
  std::signal(SIGPIPE, [](int) { reader_has_left = 1; });
  std::signal(SIGABRT, explain_abort);
  std::signal(SIGXFSZ, [](int) {});  // Past `ulimit -f`, the write fails and says so.
  ShellSource source;
  CommandTable table{report_commands(source), examples};
  JobSource job;
  table.commands.push_back(job_command(job));
  RecordSource recording(words);
  table.commands.push_back(record_command(recording));
  table.commands.push_back(top_command(recording));
  table.commands.push_back(run_command(words, ignored));
  table.commands.push_back(watch_command());
  for (Command& command : launcher_commands(words)) table.commands.push_back(std::move(command));
  add_setup_commands(table);
  if (auto refusal = words.empty() ? std::nullopt : debugger_only_command(table, words.front())) {
    table.commands.push_back(*std::move(refusal));
    words.resize(1);
  }
  Console console = this_terminal();
  const ExitStatus status = run_command_line(table, words, console);
  if (std::cout.flush() || reader_has_left != 0) return status;
  std::cerr << "unknot: the report could not be written completely\n";
  return ExitStatus::unreadable;
}

}  // namespace
}  // namespace unknot

int main(int count, char** words) { return static_cast<int>(unknot::run({words + 1, words + count})); }
