// lldb's `bt`: "thread #1, name = ..." and "frame #0: 0x... module`function(arguments) at file:line".
#include "core/base/scan.h"
#include "core/transcript/formats/native_parts.h"
#include "core/transcript/formats/signal_names.h"
#include "core/transcript/reading.h"

namespace unknot::transcript {
namespace {

struct LldbParts {
  std::string_view module;
  std::string_view call;
  std::optional<SourcePlace> source;
  bool inlined = false;
  bool has_end = false;
};

// Removes the place or offset, with any prose after it.
void take_end(LldbParts& parts) {
  for (size_t at = parts.call.rfind(" at "); at != npos && at > 0 && !parts.source;
       at = parts.call.rfind(" at ", at - 1)) {
    const std::string_view rest = parts.call.substr(at + 4);
    parts.source = read_source_place(first_word(rest));
    if (!parts.source && rest.find_first_of("=)\"") == npos)
      parts.source = read_source_place(before(rest, " ["));
    if (!parts.source && !contains(rest, " ") && !rest.ends_with(')') && contains(rest, "."))
      parts.source = {rest};
    if (!parts.source) continue;
    parts.inlined = contains(rest, "[inlined]");
    parts.call = parts.call.substr(0, at);
  }
  const size_t plus = parts.call.rfind(" + ");
  const bool has_offset = plus != npos && is_number(first_word(parts.call.substr(plus + 3)));
  if (has_offset) parts.call = parts.call.substr(0, plus);
  parts.has_end = parts.source || has_offset;
}

LldbParts split_lldb_frame(std::string_view text) {
  text = trim(after(text, ":"));
  take_address(text);
  text = trim(text);
  skip_end(text, "*");  // The mark of the next line, in a trace on one line.
  LldbParts parts{before(text, "`"), after(text, "`")};
  if (!contains(text, "`")) parts.module = first_word(text);
  take_end(parts);
  while (skip_end(parts.call, "[opt]") || skip_end(parts.call, "[artificial]")) {
  }
  // Up to lldb 20 it is "host [inlined] function", and from 21 on the mark comes last.
  parts.inlined |= skip_end(parts.call, "[inlined]");
  if (contains(parts.call, " [inlined] ")) {
    parts.inlined = true;
    parts.call = after(parts.call, " [inlined] ");
  }
  return parts;
}

Ending lldb_frame_ending(std::string_view text) {
  const LldbParts parts = split_lldb_frame(text);
  if (parts.has_end) return Ending::done;
  const bool open = !contains(text, "`") || contains(parts.module, " ") || has_open_bracket(parts.call) ||
                    ends_with_any(text, {" at", " +", "`", ":"});
  return open ? Ending::open : Ending::unsure;
}

void read_lldb_frame(std::string_view text, Reading& reading) {
  const LldbParts parts = split_lldb_frame(text);
  const auto number = number_after(text, "#");
  if (!number || !(address_after(text, ":") || contains(text, "`"))) return reading.count_unreadable();
  const size_t open = find_arguments(parts.call);
  Frame frame = reading.native_frame(parts.call.substr(0, open), parts.module);
  if (open != npos) {
    frame.variables =
        read_arguments(parts.call.substr(open + 1, closing_bracket(parts.call, open) - open - 1));
  }
  if (parts.source) parts.source->copy_to(frame);
  frame.inlined = parts.inlined;
  reading.trace_for(Format::lldb, *number);
  reading.add_frame(std::move(frame));
}

void read_lldb_header(std::string_view text, Reading& reading) {
  ThreadLabel label;
  label.thread.number = number_after(text, "#");
  const auto tid = address_after(text, "tid =");
  label.thread.tid = tid ? static_cast<ThreadId>(*tid) : number_after<ThreadId>(text, "tid =").value_or(0);
  if (label.thread.tid == 0) label.thread.tid.reset();
  label.thread.name = Text(between(text, "name = '", "'"));
  std::string_view reason = after(text, "stop reason = ");
  skip_end(reason, "*");
  skip(reason, "signal ");
  if (contains_any(reason, {"C++ exception", "C++ Exception"})) label.thread.exception = Exception();

  reading.end_trace();
  // When lldb attaches or loads a core, every thread has SIGSTOP.
  auto signal = read_signal(reason);
  std::optional<Signal>& known = reading.dump(Format::lldb).process.signal;
  if (signal && (!known || (known->name == "SIGSTOP" && signal->name != "SIGSTOP"))) {
    signal->tid = label.thread.tid;
    signal->thread_number = label.thread.number;
    known = signal;
  }
  label.signalled = signal && signal->name != "SIGSTOP";
  reading.begin_thread(Format::lldb, std::move(label)).may_be_echo = reading.echoing;
}

bool is_lldb_header(std::string_view text) {
  skip_shape(text, "thread #9");
  return text.empty() ||
         starts_with_any(text, {", name", ", queue", ", stop", ": tid", ", tid", ", activity"}) ||
         starts_with_any(trim(text), {"frame #", "* frame #"});
}

Ending header_ending(std::string_view text) {
  const bool open =
      has_open_bracket(text) || ends_with_any(text, {",", "=", ":", " stop", " reason", " signal"});
  return open ? Ending::open : Ending::unsure;
}

void read_stop(std::string_view text, Reading& reading) {
  Process& process = reading.begin_dump(Format::lldb).process;
  process.pid = number_after<ProcessId>(text, "Process");
  process.signal.reset();
  reading.echoing = true;
}

void read_lldb_prompt(std::string_view text, Reading& reading) {
  reading.end_trace();
  take_word(text);
  const bool backtrace = first_word(text) == "bt" || contains(text, "backtrace");
  reading.echoing = !backtrace;
  if (backtrace && contains(text, " all")) reading.dump(Format::lldb).asked_for_all = true;
}

// PyTorch's frames, which start alike, are tried first.
constexpr LineRule lldb_lines[] = {
    {"frame #9:", read_lldb_frame, Place::anywhere, lldb_frame_ending},
    {"thread #9", read_lldb_header, Place::anywhere, header_ending, is_lldb_header},
    {"Process 9 stopped", read_stop, Place::anywhere},
    {"(lldb)", read_lldb_prompt, Place::anywhere},
};

}  // namespace

LineRules lldb_rules() { return lldb_lines; }

}  // namespace unknot::transcript
