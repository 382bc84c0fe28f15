#include "system/access.h"

#include <fmt/core.h>
#include <linux/capability.h>

namespace unknot {
namespace {

struct ProcessRights {
  std::vector<std::string> users;  // Real, effective and saved.
  bool may_trace_all = false;
  bool has_seccomp_filter = false;
};

ProcessRights credentials_in(const std::string& status) {
  std::string_view users = status_field(status, "Uid");
  const uint64_t capabilities = parse_number<uint64_t>(status_field(status, "CapEff"), 16).value_or(0);
  ProcessRights credentials{.may_trace_all = (capabilities >> CAP_SYS_PTRACE & 1) != 0,
                            .has_seccomp_filter = status_field(status, "Seccomp") == "2"};
  for (int count = 0; count < 3; ++count) credentials.users.emplace_back(take_field(users));
  return credentials;
}

std::string name_of(const ProcFiles& files, ProcessId process) {
  const auto stat = files.stat(process, process);
  return stat ? fmt::format("{} (process {})", stat->name, process) : fmt::format("process {}", process);
}

std::optional<ProcessId> tracing_process(const ProcFiles& files, ThreadId thread) {
  const auto field = [&](ThreadId id, std::string_view key) {
    return parse_number<ProcessId>(status_field(files.read(id, "status").value_or(""), key)).value_or(0);
  };
  const ThreadId tracer = field(thread, "TracerPid");
  if (tracer == 0) return std::nullopt;
  const ProcessId process = field(tracer, "Tgid");
  return process != 0 ? process : tracer;
}

Error find_obstacle(const ProcessRights& we, const ProcessRights& target, std::string_view scope) {
  const std::string add_capability =
      "Start the container with --cap-add SYS_PTRACE (Kubernetes: securityContext.capabilities.add), or run "
      "unknot on the host.";
  const std::string& user = we.users.front();
  if (scope == "3") {
    return {"kernel.yama.ptrace_scope is 3, which forbids all tracing until the next boot",
            "Make the process dump a core, and give that to unknot."};
  }
  if (we.may_trace_all) {
    return {"a security module, a seccomp filter or a user namespace forbids it",
            "Run unknot as root outside any container or sandbox."};
  }
  if (user == "0")
    return {"we are root without the capability SYS_PTRACE, as in a container", add_capability};
  for (const std::string& owner : target.users) {
    if (owner != user && !owner.empty()) {
      return {fmt::format("it belongs to another user (uid {})", owner),
              "Run unknot with sudo, or as that user."};
    }
  }
  if (scope == "1" || scope == "2") {
    return {fmt::format("kernel.yama.ptrace_scope is {}, which lets only {} trace it", scope,
                        scope == "1" ? "its ancestors and root" : "root"),
            "Run unknot with sudo, or allow it with: sudo sysctl kernel.yama.ptrace_scope=0"};
  }
  if (we.has_seccomp_filter)
    return {"a seccomp filter may forbid tracing, as in a container without SYS_PTRACE", add_capability};
  return {"it is not dumpable, or has a group or capabilities that we lack", "Run unknot with sudo."};
}

}  // namespace

Error tracing_obstacle(const ProcFiles& files, ProcessId process) {
  const std::string scope_line = files.read("sys/kernel/yama/ptrace_scope").value_or("");
  std::string_view scope = scope_line;
  Error error = find_obstacle(credentials_in(files.read("self/status").value_or("")),
                              credentials_in(files.read(process, "status").value_or("")), take_field(scope));
  if (const auto request = report_request_for(files, process))
    error.remedy = fmt::format("It runs under `unknot run`, which writes a report on: {}", *request);
  return error;
}

Error explain_refusal(const ProcFiles& files, ProcessId process) {
  Error error = tracing_obstacle(files, process);
  error.cause = fmt::format("no permission to read process {}: {}", process, error.cause);
  return error;
}

Error explain_absence(const ProcFiles& files, ProcessId process) {
  const auto stat = files.stat(process, process);
  if (!stat) {
    return {fmt::format("no such process: {}", process),
            "Check the id with ps. A process in a container has another id on the host."};
  }
  return {
      fmt::format("process {} is a zombie: it has exited, and has no stacks left", process),
      fmt::format("Its parent, {}, has not waited for it. Look at that one.", name_of(files, stat->parent))};
}

std::optional<std::string> tracer_of(const ProcFiles& files, ThreadId thread) {
  const auto tracer = tracing_process(files, thread);
  return tracer ? std::optional(name_of(files, *tracer)) : std::nullopt;
}

std::optional<std::string> report_signal_of(const ProcFiles& files, ProcessId process) {
  for (const ThreadId each : files.threads(process)) {
    const std::string name = files.stat(process, each).value_or(ThreadStat{}).name;
    if (!name.starts_with(report_signal_mark)) continue;
    std::string signal = name.substr(report_signal_mark.size());
    // The user will paste it into a shell.
    if (signal.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789") == std::string::npos) return signal;
  }
  return std::nullopt;
}

std::optional<std::string> report_request_for(const ProcFiles& files, ThreadId thread) {
  const auto tracer = tracing_process(files, thread);
  if (!tracer) return std::nullopt;
  const auto signal = report_signal_of(files, *tracer);
  return signal ? std::optional(fmt::format("kill -{} {}", *signal, *tracer)) : std::nullopt;
}

}  // namespace unknot
