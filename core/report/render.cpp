#include "core/report/render.h"

#include "core/report/pages.h"

namespace unknot {

Result<void> render(const Report& report, const View& view, std::ostream& out) {
  return select_threads(report, view).map([&](const Selection& selection) {
    if (view.json) return write_json(report, selection, view, out);
    Screen screen(out, view);
    switch (view.page) {
      case Page::summary:
      case Page::profile:
        return is_recording(report.snapshot) ? print_profile(report, view, screen)
                                             : print_summary(report, selection, view, screen);
      case Page::stacks: return print_stacks(report, selection, view, screen);
      case Page::tasks: return print_tasks(report, selection, view, screen);
      case Page::threads: return print_threads(report, selection, screen);
      case Page::findings: return print_findings(report, view, screen);
    }
  });
}

}  // namespace unknot
