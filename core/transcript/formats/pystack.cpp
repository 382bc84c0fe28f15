// `pystack remote` and `pystack core`: frames like `(Python) File "a.py", line 3, in f`, outermost first.
#include "core/base/scan.h"
#include "core/transcript/formats/native_parts.h"
#include "core/transcript/formats/python_parts.h"
#include "core/transcript/formats/signal_names.h"

namespace unknot::transcript {
namespace {

// "Traceback for thread 12 (name) [Has the GIL] (most recent call last):"
void read_pystack_thread(std::string_view text, Reading& reading) {
  ThreadLabel label;
  label.thread.tid = number_after<ThreadId>(text, "thread");
  const std::string_view id = text.substr(0, text.rfind(" ["));
  if (id.ends_with(')')) label.thread.name = Text(after(id.substr(0, id.size() - 1), "("));
  const std::string_view state = before(text.substr(id.size()), "]");
  label.thread.holds_gil = contains(state, "Has the GIL");
  label.thread.collecting_garbage = contains(state, "Garbage collecting");
  reading.begin_thread(Format::pystack, std::move(label)).outermost_first = true;
  reading.dump(Format::pystack).process.all_threads = true;
}

std::optional<FileLine> split_pystack_frame(std::string_view text) {
  take_word(text);
  auto parts = read_file_line(text);
  return parts && !parts->rest.empty() ? parts : std::nullopt;
}

// A native frame ends with "(library)", or "(inlined) (library)". Prose may follow the last.
size_t find_library(std::string_view rest) {
  for (size_t open = rest.rfind(" ("); open != npos && open > 0; open = rest.rfind(" (", open - 1)) {
    const std::string_view inside = before(rest.substr(open + 2), ")");
    if (open + 2 + inside.size() < rest.size() && inside != "inlined" &&
        (contains_any(inside, {"/", ".so", "python", "vdso"}) || inside.empty())) {
      return open;
    }
  }
  return npos;
}

Ending python_ending(std::string_view text) {
  return split_pystack_frame(text) ? Ending::done : Ending::open;
}

Ending native_ending(std::string_view text) {
  const auto parts = split_pystack_frame(text);
  return parts && find_library(parts->rest) != npos ? Ending::done : Ending::open;
}

void read_pystack_frame(std::string_view text, Reading& reading) {
  const auto parts = split_pystack_frame(text);
  if (!parts) return reading.count_unreadable();
  if (!reading.in_trace(Format::pystack)) reading.begin_trace(Format::pystack).outermost_first = true;
  if (text.starts_with("(Python)")) {
    reading.add_frame(python_frame(first_word(parts->rest), parts->file, parts->line));
    reading.follower = read_python_details;
    return;
  }
  const size_t library = find_library(parts->rest);
  std::string_view symbol = parts->rest.substr(0, library);
  const bool inlined = skip_end(symbol, "(inlined)");
  Frame frame =
      reading.native_frame(symbol, library == npos ? "" : between(parts->rest.substr(library), "(", ")"));
  frame.inlined = inlined;
  if (parts->file != "???") SourcePlace{parts->file, parts->line}.copy_to(frame);
  reading.add_frame(std::move(frame));
}

void read_core_ids(std::string_view text, Reading& reading) {
  Process& process = reading.begin_dump(Format::pystack).process;
  process.pid = number_after<ProcessId>(text, "pid:");
  process.parent = number_after<ProcessId>(text, "ppid:");
  reading.follower = [](std::string_view next, Reading& core) {
    if (next.starts_with("executable: "))
      core.dump(Format::pystack).process.command = after(next, "arguments: ");
  };
}

void read_death(std::string_view text, Reading& reading) {
  auto signal = read_signal(contains(text, "segmentation fault") ? "SIGSEGV" : after(text, "signal "));
  if (!signal) return;
  if (const auto address = address_after(text, "address:")) signal->fault_address = Address(*address);
  signal->sender = number_after<ProcessId>(text, "sent by pid");
  if (signal->sender) signal->code = 0;
  reading.dump(Format::pystack).process.signal = signal;
}

constexpr LineRule pystack_lines[] = {
    {"Traceback for thread 9", read_pystack_thread, Place::anywhere, ends_with_colon},
    {"(Python) File", read_pystack_frame, Place::anywhere, python_ending},
    {"(C) File", read_pystack_frame, Place::anywhere, native_ending},
    {"pid: 9 ppid: 9 sid:", read_core_ids, Place::anywhere},
    {"The process died due ", read_death, Place::anywhere, ends_in_prose},
};

}  // namespace

LineRules pystack_rules() { return pystack_lines; }

}  // namespace unknot::transcript
