// Whether live processes can be read: tried on processes of our own, and explained from /proc.
#include <fmt/core.h>
#include <linux/capability.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <functional>

#include "cli/environment.h"
#include "cli/setup/check.h"
#include "cli/setup/sleeper.h"
#include "system/access.h"

namespace unknot {
namespace {

// `process` is a fork of ours, so our variables are at the same addresses in it.
bool can_trace(pid_t process) {
  static char probe = 0;
  const iovec place{&probe, 1};
  return process_vm_readv(process, &place, 1, &place, 1, 0) == 1 && ptrace(PTRACE_SEIZE, process, 0, 0) == 0;
}

// A seccomp filter may kill whoever calls ptrace.
bool holds_in_a_child(const std::function<bool()>& trial) {
  const pid_t child = fork();
  if (child == 0) _exit(trial() ? 0 : 1);
  int status = 1;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

bool is_in_container() {
  return access("/.dockerenv", F_OK) == 0 || access("/run/.containerenv", F_OK) == 0 ||
         !environment("KUBERNETES_SERVICE_HOST").empty() || !environment("container").empty() ||
         !environment("APPTAINER_CONTAINER").empty();
}

Check check_other_users(const ProcFiles& files) {
  const std::string status = files.read("self/status").value_or("");
  const auto has_ptrace = [&](std::string_view set) {
    return (parse_number<uint64_t>(status_field(status, set), 16).value_or(0) >> CAP_SYS_PTRACE & 1) != 0;
  };
  if (has_ptrace("CapEff"))
    return {Health::ok, "the capability SYS_PTRACE lets you read other users' processes too"};
  return {Health::note, "without the capability SYS_PTRACE, other users' processes cannot be read",
          has_ptrace("CapBnd") ? "Run unknot with sudo for those."
                               : "Start the container with --cap-add SYS_PTRACE, or run unknot on the host."};
}

}  // namespace

bool can_trace_children() {
  return holds_in_a_child([] { return can_trace(Sleeper().pid()); });
}

Checks check_tracing(const ProcFiles& files) {
  if (!files.read("self/status"))
    return {{Health::problem, "/proc is not mounted", "Mount it: sudo mount -t proc proc /proc"}};
  std::signal(SIGCHLD, SIG_DFL);  // If it came to us ignored, no child would leave a status.
  const Sleeper sleeper;
  if (sleeper.pid() < 0)
    return {{Health::problem, "no process can be started to try ptrace on", "Raise `ulimit -u`."}};
  Checks checks;
  // A sibling tries: Yama lets a parent trace its child, but not the processes that a user names.
  if (holds_in_a_child([&] { return can_trace(sleeper.pid()); })) {
    checks = {{Health::ok, "ptrace works on your own processes"}, check_other_users(files)};
  } else {
    const Error obstacle = tracing_obstacle(files, sleeper.pid());
    checks.push_back({Health::problem, "ptrace is refused: " + obstacle.cause, obstacle.remedy});
    if (can_trace_children()) {
      checks.push_back({Health::note, "ptrace works on the processes that unknot starts itself",
                        "Start the program with `unknot run -- COMMAND`, or call unknot.watch() in it."});
    }
  }
  if (is_in_container()) {
    checks.push_back({Health::note, "this is a container, so only its own processes can be seen",
                      "From the host, unknot reads them too, by the ids that they have there."});
  }
  return checks;
}

}  // namespace unknot
