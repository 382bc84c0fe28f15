// eu-stack and `coredumpctl info`, which both unwind with elfutils and print nearly alike.
#include "core/base/scan.h"
#include "core/transcript/formats/native_parts.h"
#include "core/transcript/formats/numbered_frame.h"
#include "core/transcript/formats/signal_names.h"

namespace unknot::transcript {
namespace {

// `eu-stack -s` puts the source on a line of its own.
void read_source(std::string_view text, Reading& reading) {
  if (!reading.trace || reading.trace->frames.empty() || contains(text, " ")) return;
  if (const auto place = read_source_place(text)) place->copy_to(reading.trace->frames.back());
}

// coredumpctl ends a frame with "(module + 0x12)" or "(module)"; prose may follow the last.
std::optional<Frame> journal_frame(std::string_view text, Reading& reading) {
  const std::string_view symbol = take_word(text);
  if (!skip(text, "(") || !contains(text, ")")) return std::nullopt;
  const bool deleted = contains(text, " (deleted)");
  std::string_view module = before(text, deleted ? " (deleted)" : ")");
  std::string_view place = before(after(text, " (deleted)"), ")");
  const auto offset = take_offset(deleted ? place : module);
  if ((contains(module, " ") && !offset) || contains_any(symbol, {"<", "("})) return std::nullopt;
  Frame frame = reading.native_frame(symbol, module);
  if (frame.symbol.empty() && !frame.module.empty()) frame.module_offset = offset;
  return frame;
}

Frame eu_stack_frame(std::string_view text, Reading& reading) {
  skip_shape(text, "- 9");  // With -a: the address is that of a return.
  text = trim(text);
  if (skip(text, "- ")) return reading.native_frame("", first_word(text));
  const std::string_view symbol = before(text, " - ");
  std::string_view rest = after(text, " - ");
  const bool is_cpp = contains_any(symbol, {"::", "(", "<"}) && !contains(first_word(symbol), "@");
  Frame frame = reading.native_frame(is_cpp ? symbol : first_word(symbol), take_word(rest));
  if (const auto place = read_source_place(first_word(rest))) place->copy_to(frame);
  return frame;
}

void read_elfutils_thread(std::string_view text, Reading& reading) {
  ThreadLabel label;
  label.thread.tid = number_after<ThreadId>(text, text.starts_with("TID") ? "TID" : "thread");
  reading.end_trace();
  // systemd lists the thread that got the signal first.
  label.signalled = !text.starts_with("TID") && reading.dump(Format::elfutils).empty();
  reading.begin_thread(Format::elfutils, std::move(label));
}

void read_elfutils_process(std::string_view text, Reading& reading) {
  take_while(text, [](char c) { return !is_digit(c); });
  const auto pid = take_number<ProcessId>(text);
  reading.end_trace();
  Dump* dump = &reading.dump(Format::elfutils);  // The journal's message repeats the "PID:" field.
  if (!dump->empty() || dump->process.pid != pid) dump = &reading.begin_dump(Format::elfutils);
  dump->process.pid = pid;
  dump->process.all_threads = true;
}

// "Signal: 11 (SEGV)"
void read_signal_field(std::string_view text, Reading& reading) {
  reading.dump(Format::elfutils).process.signal = read_signal("SIG" + std::string(between(text, "(", ")")));
}

void read_elfutils_command(std::string_view text, Reading& reading) {
  if (!reading.in_dump(Format::elfutils)) return;
  reading.dump(Format::elfutils).process.command = before(trim(after(text, ":")), " Executable: ");
}

bool is_signal_field(std::string_view text) {
  const std::string_view name = between(text.substr(0, 32), "(", ")");
  return !name.empty() && std::ranges::all_of(name, [](char c) { return is_upper(c) || is_digit(c); });
}

constexpr LineRule elfutils_lines[] = {
    {"TID 9:", read_elfutils_thread, Place::anywhere},
    {"Stack trace of thread 9", read_elfutils_thread, Place::anywhere},
    {"PID 9 - process", read_elfutils_process, Place::anywhere},
    {"PID 9 - core", read_elfutils_process, Place::anywhere},
    {"PID: 9 (", read_elfutils_process, Place::anywhere},
    {"Process 9 (", read_elfutils_process, Place::anywhere, nullptr,
     [](std::string_view text) { return contains(text.substr(0, 64), ") of user "); }},
    {"Signal: 9 (", read_signal_field, Place::anywhere, nullptr, is_signal_field},
    {"Command Line: ", read_elfutils_command, Place::anywhere},
};

}  // namespace

LineRules elfutils_rules() { return elfutils_lines; }

bool read_elfutils_frame(const NumberedFrame& numbered, Reading& reading) {
  // gdb and the sanitizers can have frames without "in", such as "#3 0x7f00 (library+0x12)".
  const Format format = reading.in_trace(Format::gdb) && numbered.number > 0 ? Format::gdb : Format::elfutils;
  std::string_view rest = numbered.rest;
  if (format == Format::gdb && !rest.starts_with('(')) return false;
  auto frame = journal_frame(rest.starts_with('(') ? "n/a " + std::string(rest) : std::string(rest), reading);
  if (!frame) frame = eu_stack_frame(rest, reading);
  reading.trace_for(format, numbered.number);
  reading.add_frame(std::move(*frame));
  reading.follower = read_source;
  return true;
}

}  // namespace unknot::transcript
