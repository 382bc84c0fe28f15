#include "cli/run/supervisor.h"

#include <fmt/core.h>
#include <poll.h>

#include <algorithm>
#include <array>

#include "cli/run/error_log.h"
#include "cli/run/job_start.h"
#include "cli/run/signal_relay.h"
#include "cli/run/tracer.h"
#include "cli/run/watch.h"

namespace unknot {
namespace {

constexpr int retry_ms = 5;

// For poll.
int patience_ms(Tracer::Event last, const Tracer& tracer, const SignalRelay& relay) {
  if (last != Tracer::Event::none) return last == Tracer::Event::handled ? 0 : retry_ms;
  const Moment deadline = std::min(tracer.next_deadline(), relay.next_deadline().value_or(Moment::max()));
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - SteadyClock::now());
  return std::max(0, static_cast<int>(left.count()));
}

// Gives how the job ended, or nothing if we killed it.
std::optional<siginfo_t> see_through(GatedJob job, const RunSettings& settings, const Console& original) {
  SignalRelay relay(job.pid, settings.report_signal);
  ErrorLog log(original);
  Console& console = log.console();
  TracerRequests requests;
  Tracer tracer(job.pid, requests);
  if (const auto seized = settings.trace ? tracer.seize() : Result<void>(); !seized) {
    print_warning(console, fmt::format("the job cannot be traced ({}), so a crash gets no report. "
                                       "--no-trace turns this warning off.",
                                       seized.error().cause));
  }
  Watch watch(settings, relay.witness(), tracer, requests, console);
  job.gate = Descriptor();

  for (auto last = Tracer::Event::handled; !watch.has_ended();) {
    std::array<pollfd, 2> sources{{{relay.descriptor(), POLLIN, 0}, {requests.descriptor(), POLLIN, 0}}};
    poll(sources.data(), sources.size(), patience_ms(last, tracer, relay));
    if (sources[1].revents != 0) requests.serve_all();
    if (tracer.job_end()) relay.forget_job();
    if (relay.relay()) watch.ask_for_report();
    last = tracer.handle_event();
    tracer.meet_deadlines();
    for (const Crash& crash : tracer.take_crashes()) watch.tell_of(crash);
    if (tracer.job_end()) watch.ask_to_end();
    relay.follow_stop(tracer.job_stop());
  }
  return watch.has_killed() ? std::nullopt : tracer.job_end();
}

}  // namespace

Result<ExitStatus> supervise(const RunSettings& settings, Console& console) {
  return start_job(settings).map([&](GatedJob&& job) {
    const auto end = see_through(std::move(job), settings, console);
    return end ? end_like(*end) : killed_for_stall;
  });
}

}  // namespace unknot
