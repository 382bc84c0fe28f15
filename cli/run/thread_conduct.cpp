#include "cli/run/thread_conduct.h"

#include <algorithm>
#include <cctype>

#include "core/diagnose/clues.h"
#include "core/reading/job_reading.h"

namespace unknot {
namespace {

bool runs_user_code(const Report& report, ThreadRef ref) {
  return std::ranges::any_of(report.reading(ref).stack->roles, &FrameRole::user);
}

// As in Queue.join, which does not say whose work it waits for.
bool joins_unknown_threads(const Report& report, ThreadRef ref) {
  const Clues clues(report, ref);
  for (size_t i = 0; i < clues.frames().size(); ++i) {
    const Frame& frame = clues.frames()[i];
    if (!is_python(frame)) continue;
    if (clues.role(i).user) return false;
    if (frame.function == "join" || clues.means(i, Meaning::shuts_down)) return true;
  }
  return false;
}

std::vector<ThreadRef> awaited_threads(const Report& report, ThreadRef ref) {
  const Wait* wait = report.wait(ref);
  std::vector<ThreadRef> awaited;
  if (wait == nullptr || wait->kind == WaitKind::gil) return awaited;
  for (const Releaser& releaser : wait->releasers) {
    const auto found =
        releaser.tid && !releaser.pid ? report.find_thread(ref.process, *releaser.tid) : std::nullopt;
    if (found) awaited.push_back(*found);
  }
  if (!awaited.empty()) return awaited;
  const bool joins = joins_unknown_threads(report, ref);
  // An event, a queue or a loop that sleeps may wait for any thread. A heartbeat is a daemon.
  const bool awaits_anyone =
      !is_lock(wait->kind) && (!is_kernel_wait(wait->kind) || wait->kind == WaitKind::sleep);
  for (ThreadRef other{ref.process, 0}; other.thread < report.readings[ref.process].size(); ++other.thread) {
    const bool is_in_pool = report.reading(other).stack->member_of != nullptr;
    const bool is_needed = awaits_anyone && report.thread(other).daemon == false;
    if ((joins || is_in_pool || is_needed) && runs_user_code(report, other)) awaited.push_back(other);
  }
  return awaited;
}

bool spins_in_library(const Clues& clues) {
  const auto frames = clues.frames();
  bool is_innermost = true;
  for (size_t i = 0; i < frames.size() && !(is_python(frames[i]) && clues.role(i).user); ++i) {
    const bool awaits_ranks = clues.means(i, Meaning::collective) || clues.means(i, Meaning::rendezvous);
    if (awaits_ranks || (!is_python(frames[i]) && clues.means(i, Meaning::awaits_work))) return true;
    if (i >= clues.native_depth()) continue;
    if (clues.means(i, Meaning::spins)) return true;
    if (is_innermost && clues.means(i, Meaning::spins_if_innermost)) return true;
    is_innermost &= clues.role(i).system;
  }
  return false;
}

bool spins_in_python(const Clues& clues) {
  const auto frames = clues.frames();
  bool calls_library = false;
  for (size_t i = 0; i < frames.size(); ++i) {
    const FrameRole& role = clues.role(i);
    if (!is_python(frames[i])) {
      calls_library |= !role.system && role.glue != interpreter_glue;
    } else if (role.user) {
      // Without its text, all that shows is whether the line calls anything.
      if (frames[i].source.empty()) return i == 0 || clues.role(0).eval_loop || frames[0].eval_loop;
      return is_line_of_empty_loop(frames[i]) &&
             (!calls_library || frames[i].source.view().starts_with("while not "));
    }
  }
  return false;
}

}  // namespace

std::vector<bool> leading_threads(const Report& report, size_t process) {
  std::vector<bool> leads(report.readings[process].size());
  std::vector<ThreadRef> found;
  if (const auto main = main_thread(report, process)) found.push_back(*main);
  while (!found.empty()) {
    const ThreadRef ref = found.back();
    found.pop_back();
    if (leads[ref.thread]) continue;
    leads[ref.thread] = true;
    for (const ThreadRef awaited : awaited_threads(report, ref)) {
      if (!leads[awaited.thread]) found.push_back(awaited);
    }
  }
  return leads;
}

bool spins(const Report& report, ThreadRef ref) {
  const Clues clues(report, ref);
  return spins_in_library(clues) || spins_in_python(clues);
}

bool is_line_of_empty_loop(const Frame& frame) {
  static const Globs lines{"while *:", "while *: pass", "while *: continue", "if *:",         "if *: break",
                           "pass",     "continue",      "*sleep(0)",         "*sched_yield()"};
  std::string_view line = frame.source.view().substr(0, frame.source.view().find(" #"));
  while (line.ends_with(' ')) line.remove_suffix(1);
  return is_python(frame) && matches(lines, line);
}

bool measures_progress(const Variable& variable, bool in_user_code) {
  static const Globs of_waiting{"*tries*",   "*retry*",    "*attempt*",   "*wait*", "*spin*", "*poll*",
                                "*elapsed*", "*deadline*", "*remaining*", "*beat*", "now",    "*time*"};
  std::string name = variable.name.str();
  std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::tolower(letter); });
  const std::string_view value = variable.value;
  if (value.empty() || matches(of_waiting, name)) return false;
  if (value.find_first_not_of("-0123456789") == std::string_view::npos) return true;
  // An object's address changes with each new one, in a wait too.
  const bool is_float = value.find_first_not_of("-+0123456789.e") == std::string_view::npos;
  return in_user_code && !is_float && value.find(" at 0x") == std::string_view::npos;
}

}  // namespace unknot
