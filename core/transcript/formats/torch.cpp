// The C++ traces in PyTorch's error messages: "frame #0: function + 0x9e (0x7f00 in library)", and the newer
// "#4 function from file:line".
#include <utility>

#include "core/base/scan.h"
#include "core/transcript/formats/native_parts.h"
#include "core/transcript/formats/numbered_frame.h"

namespace unknot::transcript {
namespace {

constexpr size_t longest_message = 6;  // In lines.

Trace& begin_native_half(Reading& reading) {
  const std::optional<Exception> raised =
      reading.in_trace(Format::traceback) && reading.trace->outermost_first
          ? reading.trace->label.thread.exception
          : std::nullopt;
  std::optional<Exception> uncaught = std::exchange(reading.uncaught, std::nullopt);
  Trace& trace = reading.begin_trace(Format::traceback);
  trace.under_traceback = raised && !uncaught;
  if (uncaught) {  // std::terminate has printed this, and it always aborts.
    std::optional<Signal>& signal = reading.dump(Format::traceback).process.signal;
    trace.label.signalled = !signal;
    if (!signal) signal = Signal{Text("SIGABRT")};
  }
  std::optional<Exception> lone = std::exchange(reading.lone_exception, std::nullopt);
  if (!uncaught && lone && reading.line->number <= reading.lone_exception_line + longest_message)
    uncaught = Exception{FrameKind::native, Text("c10::Error"), std::move(lone->message)};
  trace.label.thread.exception = std::move(uncaught);
  return trace;
}

// Under a Python traceback, these are the frames of the same thread only if they lead to Python.
// Those of a watchdog or an autograd worker do not.
void note_python(Trace& trace) { trace.joins_last = trace.under_traceback; }

void add_torch_frame(int number, Frame frame, Reading& reading) {
  const bool follows = reading.in_trace(Format::traceback) && !reading.trace->outermost_first &&
                       number > reading.trace->last_number.value_or(-1);
  if (!follows) begin_native_half(reading);
  Trace& trace = reading.trace_for(Format::traceback, number);
  if (starts_with_any(frame.function.view(), {"Py", "_Py"}) ||
      starts_with_any(frame.module.view(), {"python", "libpython"}))
    note_python(trace);
  reading.add_frame(std::move(frame));
}

void read_origin(std::string_view /*text*/, Reading& reading) {
  // The message is on the line above, which may be the last of a traceback.
  std::string message = reading.last_other_line;
  if (message.empty() && reading.trace && reading.trace->label.thread.exception) {
    message = reading.trace->label.thread.exception->message;
  }
  std::optional<Exception>& exception = begin_native_half(reading).label.thread.exception;
  if (!exception) exception = Exception{FrameKind::native, Text("c10::Error"), std::move(message)};
}

void read_captured_header(std::string_view /*text*/, Reading& reading) {
  if (!reading.in_trace(Format::traceback) || !reading.trace->frames.empty()) begin_native_half(reading);
}

// lldb's frames go on with an address or a module.
bool is_torch_frame(std::string_view text) {
  const std::string_view word = first_word(trim(after(text, ":")));
  return !word.starts_with("0x") && !contains(word, "`");
}

// What PyTorch cannot take apart stays as glibc wrote it: "library(symbol+0x12) [0x7f00]".
bool ends_like_glibc_frame(std::string_view text) { return contains(after(text, "[0x"), "]"); }

Ending torch_frame_ending(std::string_view text) {
  if (ends_like_glibc_frame(text)) return Ending::done;
  const size_t place = text.rfind("(0x");
  return place != npos && contains(text.substr(place), ")") ? Ending::done : Ending::open;
}

void read_torch_frame(std::string_view text, Reading& reading) {
  const auto number = number_after(text, "#");
  const std::string_view rest = after(text, ":");
  const size_t place = rest.rfind("(0x");
  const bool raw = place == npos && ends_like_glibc_frame(rest);
  std::string_view symbol = raw ? between(rest, "(", ")") : trim(rest.substr(0, place));
  const auto offset = take_offset(symbol);
  if (!number || (!raw && place == npos && !offset && !contains(symbol, "::")))
    return reading.count_unreadable();
  const std::string_view module = raw ? before(before(rest, "[0x"), "(")
                                      : between(rest.substr(std::min(place, rest.size())), " in ", ")");
  Frame frame = reading.native_frame(symbol, module);
  if (frame.symbol.empty()) frame.module_offset = offset;
  add_torch_frame(*number, std::move(frame), reading);
}

void read_omission(std::string_view /*text*/, Reading& reading) {
  if (!reading.trace) return;
  reading.trace->gap = true;
  note_python(*reading.trace);
}

std::optional<SourcePlace> captured_place(std::string_view rest) {
  const size_t from = rest.rfind(" from ");
  return from == npos ? std::nullopt : read_source_place(first_word(rest.substr(from + 6)));
}

constexpr LineRule torch_lines[] = {
    {"frame #9:", read_torch_frame, Place::anywhere, torch_frame_ending, is_torch_frame},
    {"Exception raised from ", read_origin, Place::anywhere, ends_with_colon},
    {"C++ CapturedTraceback:", read_captured_header, Place::anywhere},
    {"<omitting python frames>", read_omission, Place::anywhere},
};

}  // namespace

LineRules torch_rules() { return torch_lines; }

bool is_captured_frame(std::string_view rest) {
  const std::string_view word = first_word(rest.substr(std::min(rest.rfind(" from "), rest.size() - 1) + 1));
  return word == "from" && (captured_place(rest) || rest.ends_with(":?"));
}

bool read_captured_frame(const NumberedFrame& numbered, Reading& reading) {
  if (numbered.has_address || !is_captured_frame(numbered.rest)) return false;
  const SourcePlace place = captured_place(numbered.rest).value_or(SourcePlace());
  // Without addr2line, the place is a library and an offset in it.
  const bool in_library = contains(place.file, ".so") ||
                          (place.line > 0 && !contains(place.file.substr(place.file.rfind('/') + 1), ".")) ||
                          contains(place.file, "/bin/python");
  Frame frame = reading.native_frame(numbered.rest.substr(0, numbered.rest.rfind(" from ")),
                                     in_library ? place.file : "");
  if (!in_library && place.file != "??") place.copy_to(frame);
  if (in_library && frame.symbol.empty()) frame.module_offset = place.line;
  add_torch_frame(numbered.number, std::move(frame), reading);
  // The first few frames are always left out: they only take the trace.
  if (reading.trace->frames.size() == 1) reading.trace->frames.front().after_gap = false;
  return true;
}

}  // namespace unknot::transcript
