#include "cli/remote/host_failure.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/base/scan.h"
#include "core/commands/command.h"
#include "core/wording/columns.h"
#include "system/proc_files.h"

namespace unknot {
namespace {

constexpr size_t quoted_width = 200;
constexpr std::string_view own_prefix = "unknot: ";

struct Symptom {
  std::string_view text;
  std::string_view remedy;
};

constexpr std::string_view check_the_host = "Check that it is up, and that ssh reaches it.";
constexpr auto symptoms = std::to_array<Symptom>({
    {"Host key verification failed", "Log in once by hand to check its key, or add the key to known_hosts."},
    {"Permission denied (", "ssh must log in without a password: load your key with ssh-add."},
    {"pam_slurm_adopt", "It admits only users who have a job there. Try --slurm JOBID."},
    {"Could not resolve hostname", "Check the name."},
    {"connect to host", check_the_host},
    {"banner exchange", check_the_host},
    {"kex_exchange_identification", "Its sshd may be turning connections away: lower --parallel."},
    {"Access/permission denied", "Run this as the job's user."},
    {"unrecognized option '--overlap", "--slurm needs Slurm 20.11 or later. Add --via ssh."},
    {"srun: error", "See what `scontrol show node` says about it."},
});

constexpr std::string_view older_system =
    "It was built for a newer system: use the build from unknot's wheel or tarball.";
constexpr std::string_view other_processor = "Give a build for that host's processor with --remote-unknot.";
constexpr auto start_symptoms = std::to_array<Symptom>({
    {"' not found (required by", older_system},
    {"error while loading shared libraries", older_system},
    {"kernel too old", older_system},
    {"xec format error", other_processor},
    {"cannot execute binary file", other_processor},
    {"required file not found", "Give a build for that host's C library with --remote-unknot."},
    {"ermission denied", "Check its mode, and that its file system is not mounted noexec; or add --bring."},
});

std::string_view take_trimmed_line(std::string_view& text) {
  std::string_view line = take_line(text);
  line = line.substr(0, line.find_last_not_of(" \t\r.") + 1);
  return line.substr(std::min(line.find_first_not_of(" \t"), line.size()));
}

// The other unknot's own error has a remedy on its next line.
std::optional<Error> error_of_unknot(std::string_view said) {
  while (!said.empty()) {
    const std::string_view line = take_trimmed_line(said);
    if (!line.starts_with(own_prefix) || line.starts_with("unknot: warning")) continue;
    return Error{cut_end(line.substr(own_prefix.size()), quoted_width),
                 cut_end(take_line(said), quoted_width)};
  }
  return std::nullopt;
}

ErrorKind kind_named_in(std::string_view said) {
  while (!said.empty()) {
    const std::string line = std::string(take_trimmed_line(said)) + "\n";
    for (const ErrorKind kind : {ErrorKind::no_job, ErrorKind::several_jobs}) {
      if (line == error_kind_line(kind)) return kind;
    }
  }
  return ErrorKind::other;
}

// Released programs cannot name the kind of their error, but their wording can no longer change either.
Error from_older_release(Error error) {
  if (error.cause.starts_with("no job")) error.kind = ErrorKind::no_job;
  if (contains(error.cause, "jobs run on")) error.kind = ErrorKind::several_jobs;
  if (contains(error.cause, "not expected") || error.cause == "no such file: job")
    error.remedy = "Its unknot is older than this one: see --remote-unknot.";
  return error;
}

}  // namespace

std::string telling_line(std::string_view output) {
  std::string_view last;
  while (!output.empty()) {
    const std::string_view line = take_trimmed_line(output);
    if (!line.empty()) last = line;
    // After a banner, the first complaint is the cause and the others follow from it.
    if (std::ranges::any_of(symptoms, [&](const Symptom& known) { return contains(line, known.text); }))
      break;
  }
  return cut_end(last, quoted_width);
}

Error explain_exit(int status, std::string_view said) {
  if (auto error = error_of_unknot(said)) {
    error->kind = kind_named_in(said);
    if (error->kind == ErrorKind::other) error = from_older_release(*std::move(error));
    if (error->kind == ErrorKind::several_jobs) error->remedy = "Choose one with --id or --slurm.";
    return *std::move(error);
  }
  const std::string line = telling_line(said);
  for (const auto& [text, remedy] : symptoms) {
    if (contains(line, text)) return {line, std::string(remedy)};
  }
  return {fmt::format("the command ended with status {} and no report{}{}", status, line.empty() ? "" : ": ",
                      line),
          "Try `unknot job` there by hand."};
}

std::optional<Error> start_failure(int status, std::string_view said, std::string_view program) {
  while (status != 0 && !said.empty()) {
    const std::string_view line = take_trimmed_line(said);
    // A login script may fail in the same words. glibc's check of the kernel names no program.
    if (!contains(line, program) && !line.starts_with("FATAL: ")) continue;
    // The loader starts its line with the program's name, as unknot does its own errors.
    const bool is_own = line.starts_with(own_prefix) && status < 126 && !contains(line, "(required by");
    for (const auto& [text, remedy] : start_symptoms) {
      if (!is_own && contains(line, text)) return Error{cut_end(line, quoted_width), std::string(remedy)};
    }
  }
  return std::nullopt;
}

bool lacks_program(int status, std::string_view said, std::string_view program) {
  if (status == 126 || status == 127) return true;
  // srun and kubectl have statuses of their own.
  while (status != 0 && !said.empty()) {
    const std::string_view line = take_line(said);
    const bool is_missing = contains(line, "o such file") || contains(line, "not found");
    if (is_missing && contains(line, program) && !line.starts_with(own_prefix)) return true;
  }
  return false;
}

bool was_turned_away(std::string_view said) { return contains(said, "kex_exchange_identification"); }

}  // namespace unknot
