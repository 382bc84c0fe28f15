#include "core/diagnose/crash_causes.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/file.h"
#include "core/names/native_name.h"
#include "core/wording/frame_words.h"
#include "core/wording/thread_words.h"

namespace unknot {
namespace {

struct Cause {
  std::string text;
  std::string_view remedy;
};

std::optional<Cause> cause_by_rule(const Clues& clues) {
  // The current call, or what a text of Python frames shows of it.
  constexpr size_t python_frames = 2;
  for (size_t i = 0; i < std::max(clues.native_depth(), python_frames); ++i) {
    if (!clues.means(i, Meaning::explains_crash)) continue;
    const Clue& clue = *clues.role(i).clue;
    const auto supports = [&](const Frame& frame) { return matches(clue.under, frame.function.view()); };
    if (std::ranges::any_of(clues.frames(), supports)) return Cause{clue.text.str(), clue.remedy.view()};
  }
  return std::nullopt;
}

// The native code that called the interpreter, in which the thread then crashed.
std::optional<size_t> caller_of_interpreter(const Clues& clues) {
  bool in_interpreter = false;
  for (size_t i = 0; i < clues.native_depth(); ++i) {
    const FrameRole& role = clues.role(i);
    const std::string_view name = clues.frames()[i].function.view();
    // These ask for the GIL, and so are rightly called without it.
    if (name == "take_gil" || name.starts_with("PyEval_") || name.starts_with("PyGILState_"))
      return std::nullopt;
    if (role.glue == interpreter_glue || role.builtin || (i == 0 && name.find("Py") <= 1)) {
      in_interpreter = true;
    } else if (!role.system && !role.keep) {
      return in_interpreter ? std::optional(i) : std::nullopt;
    }
  }
  return std::nullopt;
}

bool runs_exit_handlers(const Clues& clues) {
  for (size_t i = 0; i < clues.native_depth(); ++i) {
    // A program that calls exit() itself leaves the interpreter as it is.
    if (clues.means(i, Meaning::exits) && clues.role(i).system)
      return clues.native_depth() == clues.frames().size();
  }
  return false;
}

std::optional<Cause> misused_interpreter(const Report& report, ThreadRef ref, const Clues& clues) {
  const auto caller = caller_of_interpreter(clues);
  if (!caller) return std::nullopt;
  if (runs_exit_handlers(clues))
    return Cause{fmt::format("{} used Python after the interpreter was finalised: it runs at exit, as a "
                             "static destructor or an atexit() function of C does.",
                             clues.named(*caller)),
                 "Release Python objects before that, in a function registered with Python's atexit module, "
                 "or leak them. Do not keep them in static variables."};
  const Process& process = report.process(ref);
  if (report.thread(ref).holds_gil != false || process.free_threaded) return std::nullopt;
  return Cause{fmt::format("{} called Python's C API without holding the GIL.", clues.named(*caller)),
               "Take the GIL first (PyGILState_Ensure, or pybind11's gil_scoped_acquire), also before a "
               "Python object is copied or destroyed. With ctypes, use PyDLL in place of CDLL."};
}

// Many healthy processes have two, so this counts only for a crash inside of one.
std::optional<Cause> duplicate_runtime(const Report& report, const Signal& signal, const Clues& clues) {
  for (const Clue& rule : report.rules->clues) {
    const auto is_inside = [&](const Frame& frame) { return rule.frame.matches(frame); };
    if (rule.means != Meaning::one_per_process ||
        std::ranges::none_of(clues.frames().first(clues.native_depth()), is_inside))
      continue;
    std::vector<std::string> copies;
    for (const Text path : signal.libraries) {
      if (is_inside({.module = Text(base_name(path.view()))})) copies.push_back(path.str());
    }
    if (copies.size() > 1)
      return Cause{fmt::format("It crashed in an {}, and the process has loaded {} of those: {}.",
                               rule.text.view(), copies.size(), listed(copies)),
                   rule.remedy.view()};
  }
  return std::nullopt;
}

std::optional<Cause> symbol_from_other_library(const Signal& signal) {
  if (!signal.duplicate_symbol) return std::nullopt;
  const auto& [function, caller, used] = *signal.duplicate_symbol;
  return Cause{fmt::format("Two libraries define the symbol {}. {} has its own, but its call went to the one "
                           "in {}, which may be another version.",
                           NativeNames().of(function).function.view(), caller.view(), used.view()),
               "Load only one version, or hide the symbols: do not use RTLD_GLOBAL, and link with "
               "-fvisibility=hidden or -Bsymbolic. As a stopgap, change the order of the imports."};
}

}  // namespace

bool add_crash_cause(const Report& report, ThreadRef ref, const Clues& clues, Finding& finding) {
  const Signal signal = report.process(ref).signal.value_or(Signal());
  auto cause = misused_interpreter(report, ref, clues);
  if (!cause) cause = duplicate_runtime(report, signal, clues);
  if (!cause) cause = symbol_from_other_library(signal);
  if (!cause) cause = cause_by_rule(clues);
  if (!cause) return false;
  finding.evidence.push_back(std::move(cause->text));
  if (!cause->remedy.empty()) finding.remedy = cause->remedy;
  return true;
}

void add_related_stacks(const Report& report, const Signal& signal, Finding& finding) {
  StackReader reader(*report.rules);
  for (const auto& [title, stack] : signal.related_stacks) {
    const std::vector<FrameRole> roles = reader.read(stack.frames(), {}).roles;
    const auto own =
        std::ranges::find_if(roles, [](const FrameRole& role) { return !role.system && role.glue.empty(); });
    if (own == roles.end()) continue;
    const Frame& frame = stack.frames()[static_cast<size_t>(own - roles.begin())];
    finding.evidence.push_back(fmt::format("{}: {} ({}).", capitalised(title.str()), frame_name(frame),
                                           short_location(frame, *own)));
  }
}

void add_message_meaning(const Report& report, ThreadRef ref, std::string_view message, Finding& finding) {
  const auto rule = std::ranges::find_if(report.rules->messages, [&](const MessageRule& each) {
    return !each.message.empty() && matches(each.message, message);
  });
  if (rule == report.rules->messages.end()) return;
  if (!rule->text.empty()) finding.evidence.push_back(rule->text.str());
  if (!rule->remedy.empty()) finding.remedy = rule->remedy.str();
  finding.is_consequence = rule->consequence;
  if (const auto rank = report.process(ref).rank; rank && rule->on_device) {
    finding.ranks = {*rank};
    finding.evidence.push_back(fmt::format("The GPU of rank {} reported it.", *rank));
  }
  constexpr size_t most_named = 3;
  size_t named = 0;
  for (ThreadRef other{ref.process, 0};
       rule->other_threads && other.thread < report.readings[ref.process].size(); ++other.thread) {
    if (other == ref || !report.reading(other).idle_in.empty() ||
        report.thread(other).stack.frames().empty() || ++named > most_named)
      continue;
    finding.evidence.push_back(fmt::format("{} was still running, in {}.", threads_title(report, {&other, 1}),
                                           Clues(report, other).place()));
  }
}

}  // namespace unknot
