#include "cli/record/top_command.h"

#include <fmt/core.h>
#include <unistd.h>

#include <deque>
#include <sstream>

#include "cli/record/full_screen.h"
#include "cli/remote/launch.h"
#include "core/diagnose/analyse.h"
#include "core/report/pages.h"

namespace unknot {
namespace {

constexpr std::chrono::seconds between_updates(1);
constexpr std::chrono::seconds remote_recording(3);
constexpr size_t recordings_shown = 10;

struct TopRequest {
  View view{.page = Page::profile};
  CaptureOptions capture;
  std::vector<std::string> rule_files;
};

class TopDisplay {
 public:
  TopDisplay(const View& view, const Rules& rules, Console& console)
      : view_(view), rules_(rules), screen_(console.out) {
    view_.color = console.color;
    draw();
  }

  FullScreen& screen() { return screen_; }

  void add(Snapshot recording) {
    if (recent_.size() == recordings_shown) recent_.pop_front();
    recent_.push_back(std::move(recording));
    draw();
  }

  // False for the key that ends it.
  bool follow_keys() {
    while (const auto key = screen_.take_key()) {
      if (key == 'q') return false;
      if (key == 'c') view_.cpu_time = !view_.cpu_time;
      if (key == 'p') view_.python_only = !view_.python_only;
      if (key == 'r') show_next_rank();
      if (key == 'z' && !recent_.empty()) recent_.erase(recent_.begin(), recent_.end() - 1);
      draw();
    }
    return true;
  }

  void draw() {
    screen_.fit(view_);
    Snapshot all;
    for (const Snapshot& recording : recent_) append(all, recording);
    std::ostringstream page;
    Screen lines(page, view_);
    if (is_recording(all)) {
      print_profile(analyse(all, rules_), view_, lines);
      for (const std::string& warning : recent_.back().warnings)
        lines.line({{"Warning: " + warning, Style::faint}});
    } else {
      lines.line({{"Taking the first samples..."}});
    }
    screen_.show(page.str(),
                 fmt::format("q quit  c {} time  p {} frames  r next rank ({})  z start over",
                             view_.cpu_time ? "wall" : "CPU", view_.python_only ? "all" : "Python",
                             view_.ranks.empty() ? "all" : std::to_string(view_.ranks.front())),
                 view_);
  }

 private:
  // After the last rank come all of them.
  void show_next_rank() {
    std::optional<int> next;
    for (const Process& process : recent_.empty() ? std::span<Process>() : recent_.back().processes) {
      if (process.rank && (view_.ranks.empty() || process.rank > view_.ranks.front()))
        next = std::min(*process.rank, next.value_or(INT_MAX));
    }
    view_.ranks.assign(next ? 1 : 0, next.value_or(0));
  }

  View view_;
  const Rules& rules_;
  FullScreen screen_;
  std::deque<Snapshot> recent_;
};

Result<void> show_hosts(RecordSource& source, const TopRequest& request, Moment end, Console& console) {
  // Its own errors are worth seeing, so the first answer comes before the screen changes.
  auto recording = source.record_hosts(remote_recording, request.capture, console);
  if (!recording) return tl::unexpected(recording.error());
  const InterruptionGuard until_screen_is_restored;
  TopDisplay display(request.view, *request.capture.rules, console);
  std::ostringstream unseen;
  Console quiet{unseen, unseen};
  for (; recording; recording = source.record_hosts(remote_recording, request.capture, quiet)) {
    unseen.str("");
    display.add(*std::move(recording));
    if (!display.follow_keys() || SteadyClock::now() >= end) return {};
  }
  return tl::unexpected(recording.error());
}

Result<void> show_this_host(RecordSource& source, const TopRequest& request, Moment end, Console& console) {
  LocalRecording recording;
  if (auto started = source.start(recording, request.capture, false, console); !started) return started;
  TopDisplay display(request.view, *request.capture.rules, console);
  for (Moment update = SteadyClock::now() + between_updates;
       !recording.has_ended() && SteadyClock::now() < end;) {
    const auto event = recording.run_until(std::min(update, end), display.screen().keyboard());
    if (event == Interruptions::Event::end || !display.follow_keys()) break;
    if (event == Interruptions::Event::suspension) {
      display.screen().leave();
      recording.suspend();
      display.screen().enter();
    }
    if (SteadyClock::now() < update) continue;
    display.add(recording.recorder->take());
    update = SteadyClock::now() + between_updates;
  }
  return {};
}

Result<ExitStatus> show_top(RecordSource& source, TopRequest& request, Console& console) {
  const auto duration = source.duration();
  if (!duration) return tl::unexpected(duration.error());
  if (isatty(STDOUT_FILENO) == 0)
    return fail_usage("`unknot top` needs a terminal", "`unknot record` prints the same once.");
  const auto rules = load_rules(request.rule_files);
  if (!rules) return tl::unexpected(rules.error());
  request.capture.rules = &*rules;
  const Moment end = *duration ? SteadyClock::now() + **duration : Moment::max();
  return (source.is_remote() ? show_hosts : show_this_host)(source, request, end, console).map([] {
    return ExitStatus::success;
  });
}

}  // namespace

Command top_command(RecordSource& source) {
  const auto request = std::make_shared<TopRequest>();
  View& view = request->view;
  std::vector<Option> options = source.options(Page::profile);
  options.front().help = "The id of any of the job's processes, or -- COMMAND";
  options.insert(
      options.end(),
      {{"--cpu", "", "Show CPU time, not wall time", &view.cpu_time},
       {"--python", "", "Show only Python frames", &view.python_only},
       {"--thread", "TID|NAME", "Show only this thread; may be repeated", &view.threads},
       {"--rank", "N", "Show only this rank; may be repeated", &view.ranks},
       {"--rules", "FILE", "Add the rules in this TOML file; may be repeated", &request->rule_files},
       {"--layout", "FILE", "Read a custom interpreter by this table from unknot-layout",
        &request->capture.layout_file}});
  return {"top", "Show live where a process or a job spends its time.", std::move(options),
          [&source, request](Console& console) { return show_top(source, *request, console); }};
}

}  // namespace unknot
