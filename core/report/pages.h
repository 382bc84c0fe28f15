// The ways to render a report.
#pragma once

#include <functional>
#include <iosfwd>

#include "core/reading/report.h"
#include "core/report/screen.h"
#include "core/report/selection.h"

namespace unknot {

// `unknot`: findings, then grouped stacks, on one screen.
void print_summary(const Report& report, const Selection& selection, const View& view, Screen& screen);
// `unknot bt`: each thread's stack.
void print_stacks(const Report& report, const Selection& selection, const View& view, Screen& screen);
// `unknot threads`: a line for each thread.
void print_threads(const Report& report, const Selection& selection, Screen& screen);
// `unknot why`: the findings in full.
void print_findings(const Report& report, const View& view, Screen& screen);
// `unknot tasks`: asyncio tasks, and who awaits whom.
void print_tasks(const Report& report, const Selection& selection, const View& view, Screen& screen);
// `unknot record`: the findings, and where the time went. It needs the report's `profile`.
void print_profile(const Report& report, const View& view, Screen& screen);
// The same object for every page.
void write_json(const Report& report, const Selection& selection, const View& view, std::ostream& out);

// Parts of several pages.
void print_process_heading(const Process& process, Screen& screen);
// Calls `print` with the selected threads of each process, under its heading.
void print_each_process(const Report& report, const Selection& selection, Screen& screen,
                        const std::function<void(std::span<const ThreadRef>)>& print);
void print_rank_classes(const Report& report, const View& view, Screen& screen);
void print_last_moves(const Report& report, const View& view, Screen& screen);
void print_debugger_command(const Report& report, const Finding& finding, Screen& screen);
void print_missing_python_note(const Report& report, const Selection& selection, Screen& screen);

}  // namespace unknot
