#include "cli/run/thread_counters.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <ranges>

#include "cli/limits.h"
#include "cli/run/settings.h"

namespace unknot {
namespace {

int64_t io_field(std::string_view text, std::string_view key) {
  while (!text.empty()) {
    if (take_field(text) == key) return parse_number<int64_t>(take_field(text)).value_or(0);
  }
  return 0;
}

ThreadCounters read_thread(const ProcFiles& files, ProcessId process, ThreadId thread) {
  const std::string status = files.read(process, thread, "status").value_or("");
  const std::string io = files.read(process, thread, "io").value_or("");
  const std::string scheduling = files.read(process, thread, "schedstat").value_or("");
  std::string_view rest = scheduling;
  // Not every kernel has the exact time.
  const int64_t nanoseconds = parse_number<int64_t>(take_field(rest)).value_or(0);
  const std::string_view state = status_field(status, "State");
  return {.cpu_seconds = nanoseconds > 0 ? static_cast<double>(nanoseconds) / 1e9
                                         : files.stat(process, thread).value_or(ThreadStat{}).cpu_seconds,
          .sleeps = parse_number<int64_t>(status_field(status, "voluntary_ctxt_switches")).value_or(0),
          .bytes_read = io_field(io, "rchar:"),
          .bytes_written = io_field(io, "wchar:"),
          .reads_and_writes = io_field(io, "syscr:") + io_field(io, "syscw:"),
          .state = state.empty() ? '?' : state.front()};
}

double total_cpu_seconds(const ProcFiles& files, ProcessId process) {
  constexpr int fields_before_utime = 11;
  const std::string stat = files.read(process, "stat").value_or("");
  std::string_view rest = std::string_view(stat).substr(stat.rfind(')') + 1);
  for (int field = 0; field < fields_before_utime; ++field) take_field(rest);
  int64_t ticks = 0;
  for (int field = 0; field < 4; ++field) ticks += parse_number<int64_t>(take_field(rest)).value_or(0);
  return static_cast<double>(ticks) / static_cast<double>(sysconf(_SC_CLK_TCK));
}

}  // namespace

ProcessCounters read_counters(const ProcFiles& files, ProcessId process) {
  ProcessCounters counters{.time = in_seconds(SteadyClock::now().time_since_epoch()),
                           .cpu_seconds = total_cpu_seconds(files, process)};
  for (const ThreadId thread : files.threads(process))
    counters.threads[thread] = read_thread(files, process, thread);
  const auto numbers = files.numbers_in(process, "fd");
  for (const int64_t number : numbers | std::views::take(limits::watched_descriptors)) {
    const std::string info = "\n" + files.read(process, fmt::format("fdinfo/{}", number)).value_or("");
    const auto flags = parse_number<int>(status_field(info, "flags"), 8);
    const std::string_view position = status_field(info, "pos");
    if (flags && (*flags & O_ACCMODE) == O_RDONLY && position != "0")
      counters.read_positions[{number, std::string(status_field(info, "ino"))}] = position;
  }
  return counters;
}

}  // namespace unknot
