#include "core/wording/thread_words.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/file.h"
#include "core/job/roles.h"
#include "core/wording/columns.h"
#include "core/wording/frame_words.h"
#include "core/wording/wait_words.h"

namespace unknot {
namespace {

// A debugger's commands take its own numbers, so those come first.
std::optional<int64_t> shown_id(const Thread& thread) {
  return thread.number ? std::optional<int64_t>(*thread.number) : thread.tid;
}

std::string processes_of(const Report& report, std::span<const ThreadRef> threads) {
  const auto& membership = report.process(threads.front()).membership;
  if (membership && membership->role == Role::launcher && threads.front().process == threads.back().process)
    return "the launcher";
  std::vector<int64_t> ranks;
  std::vector<int64_t> owners;
  std::vector<int64_t> pids;
  std::vector<int64_t> dumps;
  for (const ThreadRef ref : threads) {
    const Process& process = report.process(ref);
    if (process.rank) {
      ranks.push_back(*process.rank);
    } else if (const auto owner = owner_rank(process)) {
      owners.push_back(*owner);
    } else if (process.pid) {
      pids.push_back(*process.pid);
    } else {
      dumps.push_back(static_cast<int64_t>(ref.process) + 1);
    }
  }
  std::vector<std::string> parts;
  const auto add = [&](const std::vector<int64_t>& numbers, std::string_view one, std::string_view many) {
    if (numbers.empty()) return;
    const bool several = std::ranges::min(numbers) != std::ranges::max(numbers);
    parts.push_back(fmt::format("{} {}", several ? many : one, number_ranges(numbers)));
  };
  add(ranks, "rank", "ranks");
  add(owners, threads.front().process == threads.back().process ? "a worker of rank" : "workers of rank",
      "workers of ranks");
  add(pids, "process", "processes");
  add(dumps, "dump", "dumps");
  return listed(parts);
}

// "/env/bin/python /app/train.py --out /data/run" gives "python train.py --out run".
std::string without_folders(std::string_view command) {
  std::string text;
  while (!command.empty()) {
    const std::string_view word = command.substr(0, std::min(command.find(' '), command.size() - 1) + 1);
    text += word.starts_with('/') ? base_name(word) : word;
    command.remove_prefix(word.size());
  }
  return text;
}

// In quotes after a space: the threads' name, or "prefetch-*" for prefetch-0 and prefetch-1.
std::string shared_name(const Report& report, std::span<const ThreadRef> threads) {
  std::string_view stem = report.thread(threads.front()).name.view();
  bool same = true;
  for (const ThreadRef ref : threads) {
    const std::string_view name = report.thread(ref).name.view();
    same = same && name == stem;
    stem = {stem.begin(), std::ranges::mismatch(stem, name).in1};
  }
  if (!same) stem = stem.substr(0, stem.find_last_of("-_ ") + 1);
  return stem.empty() ? "" : fmt::format(" \"{}{}\"", stem, same ? "" : "*");
}

// What tells one thread from the others, after a space. Empty if nothing does.
std::string thread_label(const Report& report, ThreadRef ref) {
  const Thread& thread = report.thread(ref);
  std::string label;
  if (const auto id = shown_id(thread)) label += fmt::format(" {}", *id);
  if (thread.number && thread.tid) label += fmt::format(" (tid {})", *thread.tid);
  return label + shared_name(report, {&ref, 1}) +
         (report.snapshot.processes.size() > 1 ? " in " + processes_of(report, {&ref, 1}) : "");
}

template <class Predicate>
std::optional<size_t> first_shown(const StackReading& reading, size_t from, Predicate wanted) {
  for (size_t i = from; i < reading.roles.size(); ++i) {
    if (reading.roles[i].glue.empty() && wanted(i)) return i;
  }
  return std::nullopt;
}

}  // namespace

std::string titled(std::string title, std::string_view command, std::string_view facts, size_t width) {
  if (!command.empty()) {
    constexpr size_t least = 20;
    const size_t used = title.size() + facts.size() + std::string_view(":  ()").size();
    const size_t room = std::max(width, used + least) - used;
    title += ": " +
             cut_end(display_width(command) <= room ? std::string(command) : without_folders(command), room);
  }
  return fmt::format("{} ({})", title, facts);
}

std::string process_title(const Process& process, size_t width) {
  std::string title = process.pid                      ? fmt::format("Process {}", *process.pid)
                      : process.origin == Origin::text ? "Backtrace"
                                                       : "Process";
  if (process.rank) title += fmt::format(", rank {}", *process.rank);
  if (const auto owner = owner_rank(process)) title += fmt::format(", worker of rank {}", *owner);
  if (process.rank && !process.host.empty()) title += " on " + process.host.str();
  std::string facts;
  if (!process.python.empty())
    facts = fmt::format("{}CPython {}", process.free_threaded ? "free-threaded " : "", process.python.view());
  if (process.origin == Origin::core) append_clause(facts, "core file");
  if (process.origin == Origin::flight_recorder) return titled(title, "", "Flight Recorder dump", width);
  const char* of_more = process.origin == Origin::text ? ", maybe more" : " shown";
  append_clause(facts, counted(process.threads.size(), "thread") + (process.all_threads ? "" : of_more));
  return titled(title, process.command, facts, width);
}

std::string signal_words(const Signal& signal) {
  std::string text = signal.name.empty() ? "a signal" : signal.name.str();
  if (signal.fault_address) text += fmt::format(" at address {:#x}", signal.fault_address->value());
  if (signal.thread_number || signal.tid)
    text += fmt::format(" in thread {}", signal.thread_number ? *signal.thread_number : *signal.tid);
  if (signal.sender) text += fmt::format(", sent by process {}", *signal.sender);
  if (!signal.description.empty()) text += ": " + signal.description.str();
  return text;
}

std::string exception_name(const Exception& exception) {
  if (!exception.type.empty()) return exception.type.str();
  return exception.language == FrameKind::python ? "Python exception" : "C++ exception";
}

std::string thread_ids(const Report& report, std::span<const ThreadRef> threads) {
  std::string processes = report.snapshot.processes.size() > 1 ? "in " + processes_of(report, threads) : "";
  if (threads.front().process != threads.back().process) return processes;
  std::vector<int64_t> ids;
  for (const ThreadRef ref : threads) {
    if (const auto id = shown_id(report.thread(ref))) ids.push_back(*id);
  }
  return number_ranges(ids) + (ids.empty() || processes.empty() ? "" : " ") + processes;
}

std::string threads_title(const Report& report, std::span<const ThreadRef> threads) {
  if (threads.size() > 1) {
    const std::string name = shared_name(report, threads);
    const std::string ids = thread_ids(report, threads);
    return fmt::format("{} threads{}{}", threads.size(), name, ids.empty() ? "" : " (" + ids + ")");
  }
  return "Thread" + thread_label(report, threads.front());
}

std::string thread_phrase(const Report& report, ThreadRef ref) {
  const std::string label = thread_label(report, ref);
  return label.empty() ? "the thread" : "thread" + label;
}

std::string thread_activity(const Report& report, ThreadRef ref) {
  const Thread& thread = report.thread(ref);
  const ThreadReading& reading = report.reading(ref);
  std::string text;
  if (reading.signalled && !report.process(ref).signal->name.empty())
    text = "received " + report.process(ref).signal->name.str();
  if (!reading.idle_in.empty()) append_clause(text, fmt::format("idle ({})", reading.idle_in.view()));
  if (thread.holds_gil == true) append_clause(text, "holds the GIL");
  if (reading.idle_in.empty()) append_clause(text, wait_words(report, ref));
  if (thread.collecting_garbage) append_clause(text, "collects garbage");
  if (thread.kernel && thread.kernel->state == 'D') append_clause(text, "cannot be interrupted");
  return text;
}

std::string_view kernel_state_words(const Report& report, ThreadRef ref) {
  const Thread& thread = report.thread(ref);
  switch (thread.kernel ? thread.kernel->state : '?') {
    case 'R': return "running";
    case 'S': return "sleeping";
    case 'D': return "in kernel";
    case 'T': return "stopped";
    // A debugger stops every thread, so this tells what it was doing.
    case 't': return report.reading(ref).blocked ? "sleeping" : "stopped";
    case 'Z':
    case 'X': return "exited";
    default: return "";
  }
}

std::string thread_whereabouts(const Report& report, ThreadRef ref, size_t width) {
  const auto frames = report.thread(ref).stack.frames();
  if (frames.empty()) return "no frames";
  const StackReading& reading = *report.reading(ref).stack;
  const auto& roles = reading.roles;
  const auto is_python = [&](size_t i) { return frames[i].kind == FrameKind::python; };
  const auto is_own = [&](size_t i) {
    return !roles[i].system && !roles[i].blocking && !frames[i].function.empty();
  };
  // The innermost frame that says something: take_gil says more than the condition that it waits on.
  size_t top = reading.blocked_in.value_or(0);
  // A built-in has a name only where the interpreter has symbols, which must not change the answer.
  const bool has_name = !frames[top].function.empty();
  const auto own =
      first_shown(reading, top, [&](size_t i) { return is_own(i) && !(has_name && roles[i].builtin); });
  if (own && (roles[*own].keep || !has_name || (is_python(*own) && !roles[*own].user))) top = *own;
  auto caller = first_shown(reading, top, [&](size_t i) { return is_python(i) && roles[i].user; });
  if (!caller) caller = first_shown(reading, top, is_python);
  if (!caller) caller = first_shown(reading, top, [&](size_t i) { return is_own(i) && !roles[i].keep; });
  if (!caller) caller = first_shown(reading, top, [&](size_t i) { return !roles[i].system; });
  const size_t place = caller.value_or(top);
  // A wait's own words say what the calls that carry it out would, so name the one that asked for it.
  if (const auto& wait = report.wait(ref); wait && roles[top].keep) {
    for (auto next = top; next <= place && (roles[next].keep || is_python(next));
         next = first_shown(reading, next + 1, is_own).value_or(place + 1)) {
      top = next;
      if (is_python(top)) break;
    }
  }
  const std::string location = short_location(frames[place], roles[place]);
  const auto words = [&](auto name_of) {
    return (place == top ? "" : fmt::format("{} under ", name_of(frames[top]))) +
           std::string(name_of(frames[place])) + (location.empty() ? "" : " (" + location + ")");
  };
  const std::string text = words(frame_name);
  return display_width(text) <= width ? text : words(unqualified_name);
}

}  // namespace unknot
