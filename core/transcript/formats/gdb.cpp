// What gdb prints around its frames: thread headers, stops, prompts, and the lines of `py-bt`.
#include "core/base/scan.h"
#include "core/transcript/formats/python_parts.h"
#include "core/transcript/formats/signal_names.h"
#include "core/transcript/reading.h"

namespace unknot::transcript {
namespace {

// From `Thread 2 (Thread 0x7f00 (LWP 12) "name")`, or from any part of it.
ThreadLabel read_gdb_label(std::string_view text) {
  ThreadLabel label;
  std::string_view number = text;
  if (!is_digit(number.front()))
    number = trim(after(text, contains(text, "thread is ") ? "thread is " : "hread "));
  if (!number.starts_with("0x")) {
    skip_shape(number, "9.");  // The inferior.
    label.thread.number = take_number(number);
  }
  label.thread.tid = number_after<ThreadId>(text, "LWP");
  if (!label.thread.tid) label.thread.tid = number_after<ThreadId>(text, "(process");
  label.handle = address_after(after(text, "("), "Thread");
  label.thread.name = Text(between(text, "\"", "\""));
  return label;
}

bool is_gdb_header(std::string_view text) {
  return starts_with_any(after(text, "("), {"Thread", "LWP", "process"});
}

void read_gdb_header(std::string_view text, Reading& reading) {
  ThreadLabel label = read_gdb_label(text);
  const ThreadLabel& selected = reading.selected;
  if (selected.thread.number ? selected.thread.number == label.thread.number
                             : selected.thread.tid && selected.thread.tid == label.thread.tid) {
    label.fill_from(selected);
  }
  reading.begin_thread(Format::gdb, std::move(label));
}

void read_switch(std::string_view text, Reading& reading) {
  reading.end_trace();
  reading.dump(Format::gdb);
  ThreadLabel label = read_gdb_label(before(text, "]"));
  // Only the user's own switch says "thread N". The others name the thread that stopped.
  const bool by_user = text.starts_with("[Switching to thread");
  if (by_user && label.thread.number != reading.selected.thread.number) reading.selected = {};
  label.fill_from(reading.selected);
  reading.selected = std::move(label);
  reading.same_thread = false;
}

// A stop begins a new dump, but the switch to its thread may have been printed first.
Dump& begin_stop(std::string_view text, Reading& reading) {
  reading.end_trace();
  const ThreadLabel switched = reading.selected;
  Dump& dump = reading.begin_dump(Format::gdb);
  reading.selected = text.starts_with("Thread") ? read_gdb_label(before(text, ",")) : ThreadLabel();
  if (!switched.thread.number) reading.selected.thread.tid = switched.thread.tid;
  return dump;
}

// cuda-gdb: "CUDA Exception: Warp Illegal Address", and of a live program also "... received signal
// CUDA_EXCEPTION_14, Warp Illegal Address."
void read_cuda_exception(std::string_view text, Reading& reading) {
  const std::string_view cause =
      text.starts_with("CUDA") ? after(text, ": ") : after(after(text, " signal "), ", ");
  begin_stop(text, reading).process.signal =
      Signal{.name = Text("CUDA_EXCEPTION"), .description = Text(before(cause, "."))};
  reading.selected.signalled = true;
}

void read_signal_stop(std::string_view text, Reading& reading) {
  if (contains(text, " signal CUDA_EXCEPTION")) return read_cuda_exception(text, reading);
  if (text.starts_with("Program terminated") && reading.selected.signalled) return;
  auto signal = read_signal(before(after(text, " signal "), "."));
  if (signal) signal->description = Text(after(signal->description.view(), ", "));
  begin_stop(text, reading).process.signal = signal;
  reading.selected.signalled = true;
}

void read_catchpoint(std::string_view text, Reading& reading) {
  begin_stop(text, reading).process.signal.reset();
  if (contains(text, "(exception ")) reading.selected.thread.exception = Exception();
}

void read_thread_stop(std::string_view text, Reading& reading) {
  (contains(text, " received signal") ? read_signal_stop : read_catchpoint)(text, reading);
}

bool is_thread_stop(std::string_view text) {
  return starts_with_any(after(after(text.substr(0, 80), "\""), "\" "), {"received", "hit "});
}

void read_gdb_prompt(std::string_view text, Reading& reading) {
  reading.end_trace();
  take_word(text);
  const std::string_view command = first_word(text);
  reading.echoing = is_any(command, {"py-up", "py-down", "up", "down", "f", "frame"});
  reading.same_thread = !is_any(command, {"t", "thread"});
  if (const auto number = number_after(text, " ");
      number && !reading.same_thread && number != reading.selected.thread.number) {
    reading.dump(Format::gdb);
    reading.selected = {.thread = {.number = number}};
  }
  if (has_shape(text, "thread apply all") || has_shape(text, "t a a") || has_shape(text, "thr a a")) {
    reading.dump(Format::gdb).asked_for_all = true;
  }
}

void read_resume(std::string_view /*text*/, Reading& reading) {
  reading.end_trace();
  const Process before_resume = reading.dump(Format::gdb).process;
  Process& process = reading.begin_dump(Format::gdb).process;
  process.pid = before_resume.pid;
  process.command = before_resume.command;
  process.signal.reset();
  reading.selected = {};
}

void read_attach(std::string_view text, Reading& reading) {
  reading.begin_dump(Format::gdb).process.pid = number_after<ProcessId>(text, "process");
}

void read_gdb_command(std::string_view text, Reading& reading) {
  const bool core = text.starts_with("Core");
  reading.begin_dump(Format::gdb).process.command = core ? between(text, "`", "'.") : after(text, ": ");
  reading.selected = {};
}

void read_py_bt(std::string_view /*text*/, Reading& reading) {
  const bool under_header = reading.in_trace(Format::gdb) && reading.trace->headed;
  const bool header_unused = under_header && reading.trace->frames.empty();
  if (!header_unused) reading.begin_trace(Format::gdb, under_header ? reading.trace->label : ThreadLabel());
  reading.follower = read_python_details;
}

void read_early_end(std::string_view text, Reading& reading) {
  if (!reading.trace) return;
  reading.trace->label.thread.end = StackEnd::broken;
  reading.trace->label.thread.end_reason =
      Text(text.starts_with('(') ? "more frames follow" : after(text, ": "));
  reading.trace->may_be_echo = false;
}

void read_no_locals(std::string_view /*text*/, Reading& reading) { reading.same_thread = true; }

Ending ends_with_bracket(std::string_view text) { return contains(text, "]") ? Ending::done : Ending::open; }
Ending ends_with_stop(std::string_view text) {
  return contains(after(text, "signal"), ".") || contains(text, " hit ") ? Ending::done : Ending::open;
}

constexpr LineRule gdb_lines[] = {
    {"Thread 9 (", read_gdb_header, Place::anywhere, ends_with_colon, is_gdb_header},
    {"Thread 9.9 (", read_gdb_header, Place::anywhere, ends_with_colon, is_gdb_header},
    {"Thread 9 \"", read_thread_stop, Place::anywhere, ends_with_stop, is_thread_stop},
    {"Thread 9.9 \"", read_thread_stop, Place::anywhere, ends_with_stop, is_thread_stop},
    {"Thread 9 received signal", read_signal_stop, Place::anywhere, ends_with_stop},
    {"Program received signal", read_signal_stop, Place::anywhere, ends_with_stop},
    {"Program terminated with signal", read_signal_stop, Place::anywhere, ends_with_stop},
    {"CUDA Exception: ", read_cuda_exception},
    {"Catchpoint 9 (exception", read_catchpoint},
    {"[Switching to ", read_switch, Place::anywhere, ends_with_bracket},
    {"[Current thread is ", read_switch, Place::anywhere, ends_with_bracket},
    {"(gdb)", read_gdb_prompt, Place::anywhere},
    {"(cuda-gdb)", read_gdb_prompt, Place::anywhere},
    {"Continuing.", read_resume},
    {"Attaching to process 9", read_attach, Place::anywhere},
    {"Starting program: ", read_gdb_command, Place::anywhere},
    {"Core was generated by `", read_gdb_command, Place::anywhere},
    {"Traceback (most recent call first)", read_py_bt, Place::anywhere},
    {"Backtrace stopped: ", read_early_end, Place::anywhere},
    {"(More stack frames follow", read_early_end, Place::anywhere},
    {"No symbol table info", read_no_locals},
    {"No locals.", read_no_locals},
};

}  // namespace

LineRules gdb_rules() { return gdb_lines; }

}  // namespace unknot::transcript
