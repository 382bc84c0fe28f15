// Whether a program that is started from here leaves a core that unknot can read, and where.
#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <filesystem>

#include "cli/setup/check.h"
#include "core/base/scan.h"

namespace unknot {
namespace {

constexpr std::string_view plain_pattern =
    "sudo sysctl kernel.core_pattern=core.%p (in a container: on the host)";

Check check_limit(std::string_view pattern) {
  // The kernel leaves the limit to a handler, which knows it only if the pattern passes it on.
  if (pattern.starts_with('|') && !contains(pattern, "%c"))
    return {Health::ok, "ulimit -c does not apply, since a program takes the cores"};
  rlimit limit{};
  getrlimit(RLIMIT_CORE, &limit);
  if (limit.rlim_cur == RLIM_INFINITY) return {Health::ok, "ulimit -c is unlimited"};
  return {
      Health::problem,
      limit.rlim_cur == 0 ? "ulimit -c is 0, so a crash leaves no core"
                          : fmt::format("ulimit -c cuts cores off at {} KiB", limit.rlim_cur / 1024),
      limit.rlim_max == RLIM_INFINITY
          ? "Before you start the program, run: ulimit -c unlimited"
          : "Raise the hard limit too: `core` in /etc/security/limits.conf, or docker's --ulimit core=-1."};
}

Check check_handler(std::string_view command) {
  const std::string handler(take_field(command));
  if (handler.ends_with("/false") || handler.ends_with("/true") || handler.empty()) {
    return {Health::problem, fmt::format("kernel.core_pattern throws cores away, through `{}`", handler),
            fmt::format("Keep them with: {}", plain_pattern)};
  }
  if (access(handler.c_str(), X_OK) != 0) {
    return {Health::problem, fmt::format("cores go to {}, which is not here", handler),
            fmt::format("Look for them on the container's host, or keep them here with: {}", plain_pattern)};
  }
  if (contains(handler, "systemd-coredump")) {
    return {Health::ok, "cores go to systemd-coredump, up to ProcessSizeMax in coredump.conf",
            "Read the last one with: coredumpctl dump | unknot -"};
  }
  if (contains(handler, "apport")) {
    return {Health::note, "cores go to apport, which keeps them in /var/lib/apport/coredump",
            "From a report in /var/crash: apport-unpack REPORT DIR && unknot DIR/CoreDump"};
  }
  return {Health::note, fmt::format("cores go to the program {}", handler),
          fmt::format("See where it keeps them, or get plain files with: {}", plain_pattern)};
}

Check check_pattern(const std::string& pattern) {
  if (pattern.starts_with('|')) return check_handler(std::string_view(pattern).substr(1));
  if (pattern.starts_with('@')) {
    return {Health::note, fmt::format("cores go to a service, as kernel.core_pattern is {}", pattern),
            "If that is systemd's, read the last one with: coredumpctl dump | unknot -"};
  }
  if (pattern.empty() || pattern == "/dev/null") {
    return {Health::problem, fmt::format("kernel.core_pattern is \"{}\", which keeps no core", pattern),
            fmt::format("Keep them with: {}", plain_pattern)};
  }
  if (!pattern.starts_with('/'))
    return {Health::ok, fmt::format("cores go to the program's working folder, as \"{}\"", pattern)};
  // What follows a % is known only at the crash.
  const std::string folder = std::filesystem::path(pattern.substr(0, pattern.find('%'))).parent_path();
  if (access(folder.c_str(), W_OK | X_OK) == 0) return {Health::ok, fmt::format("cores go to {}", pattern)};
  return {Health::problem,
          fmt::format("cores go to {}, but {} {}", pattern, folder,
                      errno == ENOENT ? "does not exist" : "is not writable for you"),
          fmt::format("Make that folder writable, or run: {}", plain_pattern)};
}

Check check_filter(const ProcFiles& files) {
  constexpr uint32_t private_memory = 0x1;
  constexpr uint32_t shared_memory = 0x2;
  constexpr uint32_t elf_headers = 0x10;
  constexpr uint32_t private_files = 0x4;  // Their headers with them.
  const std::string content = files.read("self/coredump_filter").value_or("");
  std::string_view rest = content;
  const auto filter = parse_number<uint32_t>(take_line(rest), 16);
  if (!filter) return {Health::note, "coredump_filter cannot be read, so this kernel may write no cores"};
  const auto lacks = [&](Health health, std::string_view what) {
    return Check{health, fmt::format("coredump_filter is {:#x}, which leaves out {}", *filter, what),
                 fmt::format("Before you start the program, run: echo {:#x} > /proc/self/coredump_filter",
                             *filter | private_memory | shared_memory | elf_headers)};
  };
  if ((*filter & private_memory) == 0) return lacks(Health::problem, "the stacks and Python's objects");
  if ((*filter & (elf_headers | private_files)) == 0)
    return lacks(Health::problem, "the libraries' build-ids");
  if ((*filter & shared_memory) == 0) return lacks(Health::note, "locks in shared memory");
  return {Health::ok, fmt::format("coredump_filter is {:#x}, which keeps all that unknot reads", *filter)};
}

}  // namespace

Checks check_core_dumps(const ProcFiles& files) {
  const auto content = files.read("sys/kernel/core_pattern");
  const std::string pattern = content ? content->substr(0, content->find('\n')) : "";
  const Check unreadable{Health::note, "kernel.core_pattern cannot be read", "Look at it on the host."};
  return {check_limit(pattern), content ? check_pattern(pattern) : unreadable, check_filter(files)};
}

}  // namespace unknot
