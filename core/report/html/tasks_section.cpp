// The asyncio tasks of each process, in the groups of `unknot tasks`.
#include <algorithm>

#include "core/report/html/sections.h"
#include "core/report/limits.h"
#include "core/wording/frame_words.h"
#include "core/wording/task_words.h"
#include "core/wording/thread_words.h"

namespace unknot::html {
namespace {

constexpr size_t groups_opened = 8;
constexpr size_t task_title_width = 160;

std::vector<const Task*> selected_tasks(const Content& content, size_t process) {
  const auto& tasks = content.report.snapshot.processes[process].tasks;
  const std::vector<ThreadRef>& threads = content.selection.by_process[process];
  std::vector<const Task*> selected;
  if (!tasks || threads.empty()) return selected;
  for (const Task& task : *tasks) {
    const auto runs_it = [&](ThreadRef ref) {
      return task.tid && content.report.thread(ref).tid == task.tid;
    };
    if (content.view.threads.empty() || std::ranges::any_of(threads, runs_it)) selected.push_back(&task);
  }
  return selected;
}

void write_group(const TaskGroup& group, bool open, Markup& out) {
  out.add("<details class=\"stack\"{}><summary><strong>{}</strong> <span>{}</span></summary>\n",
          open ? " open" : "", tasks_title(group.tasks), group.activity);
  const auto frames = group.tasks.front()->stack.frames();
  const size_t shown = std::min(frames.size(), limits::html_task_frames);
  for (size_t i = 0; i < shown; ++i) write_frame(frames[i], {.user = !is_in_asyncio(frames[i])}, i, out);
  if (shown < frames.size()) out.add("<p class=\"gap\">{}</p>", counted(frames.size() - shown, "more frame"));
  out.add("</details>\n");
}

}  // namespace

bool has_tasks(const Content& content) {
  for (size_t process = 0; process < content.selection.by_process.size(); ++process) {
    if (!selected_tasks(content, process).empty()) return true;
  }
  return false;
}

void write_tasks(const Content& content, Markup& out) {
  const std::vector<Process>& processes = content.report.snapshot.processes;
  out.add("<section id=\"tasks\"><h2>asyncio tasks</h2>\n");
  size_t written = 0;
  size_t left_out = 0;
  for (size_t process = 0; process < processes.size(); ++process) {
    const std::vector<const Task*> tasks = selected_tasks(content, process);
    if (processes.size() > 1 && !tasks.empty() && written < limits::html_task_groups)
      out.add("<h3>{}</h3>", process_title(processes[process], task_title_width));
    for (const TaskGroup& group : group_tasks(tasks, false)) {
      if (written < limits::html_task_groups) {
        write_group(group, written++ < groups_opened || content.view.full, out);
      } else {
        left_out += group.tasks.size();
      }
    }
  }
  if (left_out > 0)
    out.add("<p class=\"gap\">and {}, which `unknot tasks` lists</p>", counted(left_out, "more task"));
  out.add("</section>\n");
}

}  // namespace unknot::html
