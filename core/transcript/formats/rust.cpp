// Rust's panics: "thread 'main' panicked at src/lib.rs:47:21:", the message, and frames like "  3:
// crate::function".
#include "core/base/scan.h"
#include "core/python/limits.h"
#include "core/transcript/formats/native_parts.h"
#include "core/transcript/reading.h"

namespace unknot::transcript {
namespace {

void read_panic_message(std::string_view text, Reading& reading) {
  if (reading.trace && reading.trace->label.thread.exception)
    reading.trace->label.thread.exception->message = text.substr(0, limits::name_length);
  reading.follower = nullptr;
}

// Before Rust 1.73 the message comes first: "panicked at 'message', src/lib.rs:47:21".
void read_panic(std::string_view text, Reading& reading) {
  ThreadLabel label;
  if (const std::string_view name = between(text, "'", "'"); name != "<unnamed>")
    label.thread.name = Text(name);
  std::string_view place = after(text, "panicked at ");
  const bool has_message = skip(place, "'");
  const size_t end = has_message ? std::min(place.rfind("', "), place.size()) : 0;
  label.thread.exception = Exception{FrameKind::native, Text(Exception::rust_panic),
                                     std::string(place.substr(0, std::min(end, limits::name_length)))};
  if (has_message) place = after(place.substr(end), "', ");
  skip_end(place, ":");
  reading.begin_dump(Format::rust);
  reading.begin_thread(Format::rust, std::move(label));
  // Without RUST_BACKTRACE this place is all there is, and a stripped library's frames have wrong names.
  Frame frame = reading.native_frame("panic!");
  read_source_place(place).value_or(SourcePlace()).copy_to(frame);
  reading.add_frame(std::move(frame));
  if (!has_message) reading.follower = read_panic_message;
}

bool is_panic(std::string_view text) {
  return contains(text.substr(0, limits::name_length), " panicked at ");
}

void read_rust_header(std::string_view /*text*/, Reading& /*reading*/) {}

void read_rust_place(std::string_view text, Reading& reading) {
  if (!reading.in_trace(Format::rust) || reading.trace->frames.empty() || !skip(text, "at ")) return;
  const auto place = read_source_place(text);
  if (!place) return;
  std::vector<Frame>& frames = reading.trace->frames;
  place->copy_to(frames.back());
  const bool repeats_panic = frames.front().function == "panic!" && frames.front().line == place->line &&
                             place->file.ends_with(frames.front().file.view());
  if (repeats_panic && frames.size() > 1) frames.erase(frames.begin());
}

// With RUST_BACKTRACE=full: "3:  0x7f00 - crate::function::h0123456789abcdef".
void read_rust_frame(std::string_view text, Reading& reading) {
  const auto number = take_number(text);
  if (!number || (!reading.in_trace(Format::rust) && *number > 0)) return;
  text = trim(after(text, ":"));
  // The line of its place may have been joined to it, as the rest of a wrapped frame would be.
  const std::string_view place = text.substr(std::min(text.rfind(" at "), text.size()));
  text.remove_suffix(place.size());
  if (take_address(text)) text = after(text, "- ");
  constexpr size_t hash_length = std::string_view("::h0123456789abcdef").size();
  if (text.size() > hash_length && text.substr(text.size() - hash_length).starts_with("::h"))
    text.remove_suffix(hash_length);
  if (reading.in_trace(Format::rust) && !reading.trace->last_number) reading.trace->last_number = -1;
  reading.trace_for(Format::rust, *number);
  reading.add_frame(reading.native_frame(text));
  read_rust_place(trim(place), reading);
  reading.follower = read_rust_place;
}

constexpr LineRule rust_lines[] = {
    {"thread '", read_panic, Place::anywhere, nullptr, is_panic},
    {.lead = "stack backtrace:", .read = read_rust_header, .numbers_follow = true},
    {.lead = "9: ",
     .read = read_rust_frame,
     .confirms = [](std::string_view text) { return !text.ends_with(']'); },
     .numbers_follow = true},
};

}  // namespace

LineRules rust_rules() { return rust_lines; }

}  // namespace unknot::transcript
