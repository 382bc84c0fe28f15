#include "core/commands/report_commands.h"

#include <algorithm>
#include <memory>
#include <ostream>

#include "core/commands/profile_files.h"
#include "core/commands/report_files.h"
#include "core/diagnose/analyse.h"
#include "core/report/missing_files.h"
#include "core/report/render.h"

namespace unknot {
namespace {

struct Request {
  View view;
  CaptureOptions capture;
  std::vector<std::string> rule_files;
  ReportFiles files;
  ProfileFile profile_file;
  std::string color = "auto";
  bool fail_on_fault = false;
};

// A recording takes long and cannot be repeated, so a mistyped folder must show before it starts.
Result<void> check_recording_files(const Request& request, const Console& console) {
  if (request.view.page != Page::profile || !console.check_file) return {};
  std::vector<std::string> paths = request.files.paths();
  if (!request.profile_file.path.empty() && !request.profile_file.replaces_text())
    paths.push_back(request.profile_file.path);
  for (const std::string& path : paths) {
    if (auto checked = console.check_file(path); !checked) return checked;
  }
  return {};
}

Result<ExitStatus> report(SnapshotSource& source, Request& request, Console& console) {
  View& view = request.view;
  if (request.color != "auto" && request.color != "always" && request.color != "never") {
    return fail_usage("--color takes auto, always or never");
  }
  if (view.python_only && view.native_only) return fail_usage("give either --python or --native, not both");
  if (auto checked = request.files.check(view); !checked) return tl::unexpected(checked.error());
  if (auto checked = request.profile_file.check(); !checked) return tl::unexpected(checked.error());
  if (request.profile_file.replaces_text() && (view.json || request.files.replace_text()))
    return fail_usage("two reports would go to standard output", "Give each one a different file.");
  if (auto checked = check_recording_files(request, console); !checked)
    return tl::unexpected(checked.error());
  const bool prints_text = !request.files.replace_text() && !request.profile_file.replaces_text();
  view.color = request.color == "auto" ? console.color : request.color == "always";
  view.width = console.width;
  view.locals = request.capture.locals;
  if (view.page == Page::stacks) request.capture.following = Following::cycles;

  const auto rules = load_rules(request.rule_files);
  if (!rules) return tl::unexpected(rules.error());
  request.capture.rules = &*rules;
  const auto snapshot = source.snapshot(view, request.capture, console);
  if (!snapshot) return tl::unexpected(snapshot.error());
  const auto lacks_profile = [](const Process& process) { return !is_recording(process); };
  if (is_recording(*snapshot) && std::ranges::any_of(snapshot->processes, lacks_profile))
    return fail("a recording merges only with other recordings",
                "Open the recording and the other files separately.");
  const Report analysed = analyse(*snapshot, *rules);
  auto shown = prints_text ? render(analysed, view, console.out) : Result<void>();
  if (shown && view.full && !view.json && prints_text) print_missing_files(*snapshot, console.out);
  console.out.flush();
  for (const std::string& warning : snapshot->warnings) print_warning(console, warning);
  if (!shown && view.page == Page::profile) {
    // The samples cannot be taken again, so the files get all of them.
    view.threads.clear();
    view.ranks.clear();
  }
  if (shown || view.page == Page::profile) {
    const auto exported = request.profile_file.save(analysed, view, console);
    const auto saved = request.files.save(analysed, view, console);
    if (shown) shown = saved ? exported : saved;
  }
  if (!shown) return tl::unexpected(shown.error());
  const bool fails = request.fail_on_fault && std::ranges::any_of(analysed.findings, &Finding::is_fault);
  return fails ? ExitStatus::fault : ExitStatus::success;
}

Command report_command(SnapshotSource& source, Page page, std::string_view name, std::string_view help) {
  const auto request = std::make_shared<Request>();
  View& view = request->view;
  view.page = page;
  std::vector<Option> options{
      {"--json", "", "Print JSON, which unknot can read back", &view.json},
      {"--html", "FILE", "Also save one self-contained page; - prints it instead", &request->files.html},
      {"--save", "FILE", "Also save the JSON, which unknot can read back", &request->files.json},
      {"--full", "", "Fold and shorten nothing", &view.full},
      {"--python", "", "Show only Python frames", &view.python_only},
      {"--native", "", "Show only native frames", &view.native_only},
      {"--thread", "TID|NAME", "Show only this thread; may be repeated", &view.threads},
      {"--rank", "N", "Show only this rank; may be repeated", &view.ranks},
      {"--rules", "FILE", "Add the rules in this TOML file; may be repeated", &request->rule_files},
      {"--layout", "FILE", "Read a custom interpreter by this table from unknot-layout",
       &request->capture.layout_file},
      {"--color", "WHEN", "auto, always or never", &request->color},
      {"--fail-on-fault", "", "End with status 3 if a finding names a fault", &request->fail_on_fault},
  };
  if (page == Page::profile) {
    options.push_back({"--cpu", "", "Show CPU time, not wall time", &view.cpu_time});
    std::ranges::copy(request->profile_file.options(), std::back_inserter(options));
  } else if (page != Page::threads) {
    options.push_back({"--locals", "", "Show the variables of Python frames, which may hold secrets",
                       &request->capture.locals});
  }
  request->capture.tasks = request->capture.recorded_works = page != Page::stacks && page != Page::threads;
  for (const Option& option : source.options(page)) options.push_back(option);
  return {name, help, std::move(options),
          [&source, request](Console& console) { return report(source, *request, console); }};
}

}  // namespace

std::vector<Command> report_commands(SnapshotSource& source) {
  return {
      report_command(source, Page::summary, "", "Show where a Python program with native code is, and why."),
      report_command(source, Page::stacks, "bt",
                     "Show each thread as one stack of Python and native frames."),
      report_command(source, Page::threads, "threads",
                     "Show a line for each thread: its name, state and place."),
      report_command(source, Page::findings, "why", "Show why it hangs or crashed, with the evidence."),
      report_command(source, Page::tasks, "tasks",
                     "Show asyncio tasks and greenlets, and who waits for whom."),
  };
}

Command job_command(SnapshotSource& source) {
  return report_command(source, Page::summary, "job",
                        "Show all the processes of a job, and which rank holds it up.");
}

Command record_command(SnapshotSource& source) {
  return report_command(source, Page::profile, "record", "Show where a process or a job spends its time.");
}

}  // namespace unknot
