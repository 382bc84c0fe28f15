#include "core/commands/interactive/steering_hooks.h"

#include <fmt/core.h>

#include <algorithm>
#include <ostream>

#include "core/base/file.h"
#include "core/base/scan.h"
#include "core/base/unicode.h"
#include "core/capture/limits.h"
#include "core/commands/interactive/frame_commands.h"
#include "core/commands/interactive/session.h"

namespace unknot {
namespace {

void print_native_source(stepping::Control& control, const Cursor& cursor, size_t index, Console& console) {
  const ThreadStack& stack = cursor.stack();
  const Frame& frame = stack.frames[index];
  if (is_python(frame)) return;
  // gdb gives a frame's file as the compiler was given it, which may be relative.
  const Address pc = stack.native(index).pc;
  const Text full = control.source_files(std::span(&pc, 1)).front();
  SourceFiles files(*cursor.process().debuggee().system, cursor.process().copy().info.pid);
  if (const auto line =
          files.line(base_name(full.view()) == base_name(frame.file.view()) ? full : frame.file, frame.line))
    console.out << "          " << printable(trim(*line)) << '\n';
}

// `prepared_in` looks again after each library that is loaded, which would slow down every import.
const python::Runtime* runtime_of(Debugger& debugger, ProcessId process) {
  static std::optional<python::Runtime> known;
  static std::pair<ProcessId, std::string> known_for;
  const std::pair wanted(process, session().layout_file);
  // While the interpreter starts, its patch release is not known yet.
  if (known && known_for == wanted && std::ranges::count(known->release.view(), '.') == 2) {
    // After an exec these links lead nowhere.
    const python::Objects objects(debugger.memory(), known->layout);
    const Address interpreter = objects.memory.follow(known->first_interpreter);
    const Address thread = objects.pointer(interpreter, known->layout.interpreter_threads);
    if (thread && objects.pointer(thread, known->layout.thread_interpreter) == interpreter) return &*known;
  }
  const auto prepared = prepared_in(debugger);
  known = prepared ? (*prepared)->runtime : std::nullopt;
  known_for = wanted;
  return known ? &*known : nullptr;
}

}  // namespace

std::unique_lock<std::recursive_mutex> lock_steering() {
  static std::recursive_mutex& only = *new std::recursive_mutex;
  return std::unique_lock(only);
}

std::unique_ptr<stepping::Moment> moment_in(Debugger& debugger) {
  const auto process = debugger.control()->live_process();
  if (!process) return nullptr;
  const python::Runtime* runtime = runtime_of(debugger, *process);
  if (runtime == nullptr) return nullptr;
  auto read_source = [&debugger, process, system = std::shared_ptr<System>()](std::string_view path) mutable {
    if (!system)
      system = debugger.debuggee()
                   .map([](Debuggee&& debuggee) { return std::move(debuggee.system); })
                   .value_or(nullptr);
    return system ? system->read_file(process, path, limits::source_file_bytes) : std::nullopt;
  };
  return std::make_unique<stepping::Moment>(*debugger.control(), debugger.memory(), *runtime, read_source);
}

void print_notes(stepping::Steering& steering, Console& console) {
  for (const stepping::Note& note : steering.take_notes()) {
    if (note.is_warning) {
      print_warning(console, note.text);
    } else {
      console.out << printable(note.text) << '\n';
    }
  }
}

std::optional<size_t> steppable_frame(const Cursor& cursor, size_t start) {
  const std::vector<FrameRole> roles = cursor.roles();
  const std::vector<Frame>& frames = cursor.stack().frames;
  for (size_t index = start; index < frames.size(); ++index) {
    if (is_python(frames[index]) || (roles[index].user && frames[index].line > 0)) return index;
  }
  return std::nullopt;
}

void print_stop(Debugger& debugger, const stepping::Stop& stop, Console& console) {
  const auto now = moment_in(debugger);
  if (now && stop.rewind) {
    const Address place = now->instruction_watch(stop.rewind->frame).address;
    const Address shown = now->memory.follow(place) - static_cast<uint64_t>(stop.rewind->bytes);
    set_rewound_frame(RewoundFrame{debugger.stamps().stop, {place, shown}, stop.rewind->line_follows});
  }
  const stepping::Breakpoints& breakpoints = debugger.control()->steering().breakpoints();
  for (const int number : stop.breakpoints) {
    if (breakpoints.contains(number))
      console.out << fmt::format("Breakpoint {}, {}\n", number,
                                 printable(breakpoints.at(number).location.text));
  }
  auto cursor = Cursor::open(debugger);
  if (!cursor) return print_warning(console, cursor.error().cause);
  for (const python::ThreadState* state : cursor->stack().merged.states) {
    if (const std::string pending = now ? now->pending_exception_text(state->address) : ""; !pending.empty())
      console.out << "Pending exception " << printable(pending) << '\n';
  }
  const size_t frame = steppable_frame(*cursor, 0).value_or(0);
  cursor->select(frame);
  print_frame(*cursor, frame, console);
  print_native_source(*debugger.control(), *cursor, frame, console);
}

bool at_trap(Debugger& debugger, const stepping::Trap& trap, Console& console) {
  const auto held = lock_steering();
  stepping::Steering& steering = debugger.control()->steering();
  const auto now = moment_in(debugger);
  if (!now) {
    // An interpreter that is only starting cannot be read either.
    const auto prepared = prepared_in(debugger);
    if (prepared && !(*prepared)->warnings.empty() && steering.is_first_complaint(*debugger.control()))
      print_warning(console, "Python breakpoints cannot stop while " + (*prepared)->warnings.front());
    return false;
  }
  const bool stops = steering.on_trap(*now, trap);
  if (steering.step() == nullptr) print_notes(steering, console);
  return stops;
}

void announce_stop(Debugger& debugger, Console& console) {
  const auto held = lock_steering();
  stepping::Steering& steering = debugger.control()->steering();
  if (steering.step() != nullptr) return;
  if (const auto stop = steering.take_stop()) print_stop(debugger, *stop, console);
}

void catch_up(Debugger& debugger, Console& console) {
  const auto held = lock_steering();
  stepping::Control& control = *debugger.control();
  stepping::Steering& steering = control.steering();
  if (steering.step() != nullptr || (steering.is_idle() && control.breakpoints().empty())) return;
  if (control.live_process() && !debugger.debuggee()) return;  // It is running.
  steering.refresh(control, moment_in(debugger).get());
  print_notes(steering, console);
}

}  // namespace unknot
