// A frame of gdb's: "#1  0x... in function (arguments) at file:line", or "from library".
#include "core/base/scan.h"
#include "core/python/limits.h"
#include "core/transcript/formats/native_parts.h"
#include "core/transcript/formats/numbered_frame.h"
#include "core/transcript/formats/python_parts.h"
#include "core/transcript/interleave.h"
#include "core/transcript/limits.h"

namespace unknot::transcript {
namespace {

struct GdbParts {
  std::string_view symbol;
  std::string_view arguments;
  std::string_view module;
  std::optional<SourcePlace> source;
  bool has_call = false;  // The argument list starts,
  bool whole = false;     // and ends.
};

// What closes a quotation or a sentence may stick to its last word.
std::string_view without_closing_marks(std::string_view word) {
  while (!word.empty() && is_one_of(word.back(), "`\"'.,;}")) word.remove_suffix(1);
  return word;
}

// Prose may follow the place, and a path may have spaces in it.
std::optional<SourcePlace> source_at_start(std::string_view text) {
  text = text.substr(0, limits::name_length);
  for (size_t end = 0; end != npos;) {
    end = text.find(' ', end + 1);
    if (const auto place = read_source_place(without_closing_marks(text.substr(0, end)))) return place;
    if (text.substr(0, end).find_first_of("=>,") != npos) break;
  }
  return std::nullopt;
}

std::string_view module_at_start(std::string_view text) {
  text = text.substr(0, limits::name_length);
  const std::string_view word = first_word(text);
  if (contains(word, ".so")) return word;
  for (const std::string_view extension : {".so", ".dylib", ".dll"}) {
    if (const size_t at = text.find(extension); at != npos && !contains(text.substr(0, at), " /")) {
      return text.substr(0, text.find(' ', at));
    }
  }
  return word;
}

// Reads what follows the arguments.
bool read_place(std::string_view text, GdbParts& parts) {
  if (skip_shape(text, " at ")) {
    // With a frame filter loaded, gdb says "at" before a library too.
    const std::string_view word = first_word(text);
    const bool is_file = !contains(word, ":") && (contains_any(word, {".so", ".dylib", ".dll"}));
    if (is_file) parts.module = without_closing_marks(word);
    if (!is_file) parts.source = source_at_start(text);
  } else if (skip_shape(text, " from ")) {
    parts.module = without_closing_marks(module_at_start(text));
  }
  return parts.source || !parts.module.empty();
}

// A C++ symbol has brackets of its own, even " ()" within a template's arguments.
size_t find_empty_arguments(std::string_view text) {
  for (size_t at = text.find(" ("); at < limits::text_frame_bytes; at = text.find(" (", at + 1)) {
    std::string_view rest = text.substr(at + 2);
    if (!skip(rest, ")") && !skip(rest, "...)")) continue;
    if (without_closing_marks(rest).empty() || has_shape(rest, " at ") || has_shape(rest, " from "))
      return at + 1;
    if (rest.starts_with(' ') && !contains(text.substr(0, at), "<")) return at + 1;
  }
  return npos;
}

GdbParts split_gdb_frame(std::string_view text) {
  skip_shape(text, "in ");
  // A frame filter leaves the name empty where gdb itself says "??".
  const size_t open = text.starts_with("()") ? 0 : std::min(find_arguments(text), find_empty_arguments(text));
  GdbParts parts{.symbol = trim(text.substr(0, open))};
  if (open == npos) return parts;
  if (open == 0 && text.starts_with("()")) parts.symbol = "??";
  parts.has_call = true;
  size_t close = closing_bracket(text, open);
  const std::string_view rest = close == npos ? "" : trim(text.substr(close + 1));
  if (close == npos || !(read_place(text.substr(close + 1), parts) || rest.empty())) {
    // Values that gdb cut short leave their brackets open, so look from the end.
    for (size_t at = text.rfind(')'); at != npos && at > open; at = text.rfind(')', at - 1)) {
      if (!read_place(text.substr(at + 1), parts)) continue;
      close = at;
      break;
    }
  }
  parts.whole = close != npos && !is_any(rest, {"at", "from"});
  parts.arguments = trim(text.substr(open + 1, close - open - 1));
  return parts;
}

std::string without_rtti_warnings(std::string_view text) {
  constexpr std::string_view warning = "warning: RTTI symbol not found for class '";
  std::string kept;
  for (size_t at = 0; (at = text.find(warning)) != npos;
       text = trim(after(text.substr(at + warning.size()), "'"))) {
    kept += text.substr(0, at);
  }
  return kept += text;
}

// CPython's gdb script prints a frame as "Frame 0x..., for file a.py, line 3, in f (x=1)".
std::optional<Frame> described_python_frame(std::string_view text) {
  if (!text.starts_with("Frame 0x")) return std::nullopt;
  const std::string_view place = after(text, ", for file ");
  const std::string_view function = first_word(after(place, ", in "));
  if (function.empty()) return std::nullopt;
  return python_frame(function, before(place, ", line "), number_after(place, ", line ").value_or(0));
}

// `py-bt-full` numbers Python frames by their native ones, so numbers skip and repeat.
bool read_py_bt_full(const NumberedFrame& numbered, Reading& reading) {
  const auto frame = described_python_frame(numbered.rest);
  if (!frame)
    return starts_with_any(numbered.rest, {"<built-in ", "<method", "Waiting for", "Garbage-", "(frame "});
  if (!reading.in_trace(Format::gdb) || reading.trace->last_number) reading.begin_trace(Format::gdb);
  reading.trace->may_be_echo = reading.echoing;
  reading.add_frame(*frame);
  reading.follower = read_python_details;
  return true;
}

// The sanitizers number their frames like gdb: "in function file:line" or "in function (library+0x12)".
// So does Xcode: "in function at file:line".
void split_sanitizer_frame(GdbParts& parts) {
  const size_t space = parts.symbol.rfind(' ');
  if (space == npos) return;
  std::string_view last = parts.symbol.substr(space + 1);
  parts.source = read_source_place(last);
  if (skip(last, "(") && skip_end(last, ")") && take_offset(last)) parts.module = last;
  if (parts.source || !parts.module.empty()) parts.symbol = parts.symbol.substr(0, space);
  skip_end(parts.symbol, " at");
}

// `bt full` lists the locals under each frame.
void note_locals(std::string_view text, Reading& reading) {
  if (contains(text, " = ") || starts_with_any(text, {"No locals.", "No symbol table"}))
    reading.same_thread = true;
}

}  // namespace

Ending gdb_frame_ending(std::string_view rest) {
  if (rest.starts_with('<') && rest.ends_with('>')) return Ending::done;
  if (rest.starts_with("Frame 0x")) return described_python_frame(rest) ? Ending::done : Ending::open;
  const GdbParts parts = split_gdb_frame(rest);
  if (!parts.whole) return Ending::open;
  const bool path_is_cut = !parts.source && parts.module.empty() && contains(rest, ") at /");
  return path_is_cut ? Ending::unsure : Ending::done;
}

bool read_gdb_frame(const NumberedFrame& numbered, Reading& reading) {
  if (starts_with_any(numbered.rest, {"<signal handler called>", "<function called from gdb>"})) {
    Frame frame;
    frame.function = frame.symbol = Text(numbered.rest.substr(0, numbered.rest.find('>') + 1));
    frame.signal_trampoline = numbered.rest.starts_with("<signal");
    reading.trace_for(Format::gdb, numbered.number);
    reading.add_frame(std::move(frame));
    return true;
  }
  if (read_py_bt_full(numbered, reading)) return true;

  const std::string text = without_rtti_warnings(numbered.rest);
  GdbParts parts = split_gdb_frame(text);
  if (!parts.has_call && numbered.has_address) split_sanitizer_frame(parts);
  const bool is_name =
      !contains(parts.symbol, " ") || contains_any(parts.symbol, {"::", "(", "<", "[", "operator"});
  const bool cut_short =
      numbered.has_address || (contains(parts.symbol, "::") && reading.in_trace(Format::gdb));
  if (parts.symbol.empty() || parts.symbol == "in" || !is_name || !(parts.has_call || cut_short))
    return false;

  Frame frame = reading.native_frame(parts.symbol, parts.module);
  if (parts.source) parts.source->copy_to(frame);
  frame.variables = read_arguments(parts.arguments);
  Trace& trace = reading.trace_for(Format::gdb, numbered.number);
  // gdb gives no address for a frame into which the one before it was inlined.
  if (!numbered.has_address && !trace.frames.empty() && !trace.gap &&
      !trace.frames.back().signal_trampoline) {
    trace.frames.back().inlined = true;
  }
  if (is_eval_loop(frame.function.view())) {
    for (const Variable& argument : frame.variables) {
      if (const auto python = described_python_frame(argument.value); python && !frame.eval_loop) {
        reading.add_frame(*python);
        frame.eval_loop = true;
      }
    }
  }
  reading.add_frame(std::move(frame));
  reading.follower = note_locals;
  return true;
}

}  // namespace unknot::transcript
