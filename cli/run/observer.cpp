#include "cli/run/observer.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <array>

#include "cli/live_reader.h"
#include "cli/run/error_log.h"
#include "cli/run/helper_link.h"
#include "cli/run/watch.h"

namespace unknot {
namespace {

// A pidfd would tell of the process's end, but needs Linux 5.3.
constexpr int life_check_ms = 100;

// A refusal must come now, and not when the process hangs.
Result<void> check_readable(const RunSettings& settings) {
  ModuleCache modules(settings.search);
  CaptureOptions options = settings.capture;
  options.following = Following::nobody;
  return LiveReader{std::move(options), Stopping::never, modules}
      .read(*settings.watched, [](ProcessId) { return true; })
      .map([](const Snapshot&) {});
}

Descriptor receive_as_file(int signal) {
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  sigprocmask(SIG_BLOCK, &only, nullptr);
  return Descriptor(signalfd(-1, &only, SFD_NONBLOCK | SFD_CLOEXEC));
}

}  // namespace

Result<ExitStatus> observe(const RunSettings& settings, bool is_helper, Console& console) {
  allow_many_open_files();
  const auto started = is_helper ? become_helper() : Result<void>();
  const Descriptor requests = receive_as_file(settings.report_signal);
  if (const auto readable = started.and_then([&] { return check_readable(settings); }); !readable)
    return tl::unexpected(readable.error());
  if (settings.kill && settings.watched == 1) {
    print_warning(
        console,
        "the kernel lets nothing inside a container kill its process 1, so a stall ends it only if it "
        "handles SIGTERM. Start the container with --init, or use `unknot run --kill`");
  }
  if (is_helper) announce_readiness();

  const ProcFiles files;
  TracerRequests tracer_requests;
  Tracer tracer(*settings.watched, tracer_requests);  // It seizes nothing, as with `run --no-trace`.
  ErrorLog log(console);
  Watch watch(settings, getpid(), tracer, tracer_requests, log.console());
  std::array<pollfd, 3> sources{{{tracer_requests.descriptor(), POLLIN, 0},
                                 {requests.number(), POLLIN, 0},
                                 {is_helper ? STDIN_FILENO : -1, POLLIN, 0}}};
  while (!watch.has_ended()) {
    poll(sources.data(), sources.size(), life_check_ms);
    if (sources[0].revents != 0) tracer_requests.serve_all();
    if (signalfd_siginfo request{}; read(requests.number(), &request, sizeof request) > 0)
      watch.ask_for_report();
    if (sources[2].revents != 0) {
      if (char stop = 0; read(STDIN_FILENO, &stop, 1) == 1) watch.ask_to_end();
      sources[2].fd = -1;
    }
    if (is_helper && watch.has_killed()) announce_end();
    if (!files.living_thread(*settings.watched)) watch.ask_to_end();
  }
  return watch.has_killed() ? killed_for_stall : ExitStatus::success;
}

}  // namespace unknot
