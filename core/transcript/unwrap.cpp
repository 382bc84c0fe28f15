#include "core/transcript/unwrap.h"

#include <unordered_map>
#include <utility>

#include "core/base/scan.h"
#include "core/snapshot/limits.h"
#include "core/transcript/limits.h"

namespace unknot::transcript {
namespace {

using Run = std::vector<Line*>;  // The lines of one process.

constexpr size_t narrowest = 30;
constexpr size_t enough_exact = 3;  // Lines of the very same width, to rule out chance.

struct Wrapping {
  size_t width = 0;
  bool at_column = false;  // As a terminal does, in mid-word.
  bool at_words = false;
};

Ending ending_of(const Line& line, std::string_view text) {
  return line.rule->ending != nullptr ? line.rule->ending(text) : Ending::done;
}

// Source lines and gdb's own continuations are indented; what a wrap leaves is not.
bool may_be_rest(const Line& line) {
  return line.rule == nullptr && !line.text.empty() && line.indent < 2 && !is_elision(line.text);
}

// Where a paste lost its indentation, source code stands under a Python frame as a wrapped name would.
bool is_source_under(const Line& frame, const Line& next) {
  return contains(after(frame.text, "\", line "), " in ") && !frame.text.starts_with("(C)") &&
         !std::ranges::all_of(next.text, [](char c) { return is_name_char(c) || c == '>'; });
}

// The end of a path or a name, rather than a word or a shell's prompt.
bool is_fragment(std::string_view text) {
  return text.find_first_of(" @$#") == npos && text.find_first_of("/.:)_0123456789") != npos &&
         !text.ends_with('.');
}

// A part that cannot begin a line of its own.
bool is_dependent(std::string_view text) {
  const std::string_view word = first_word(text);
  return is_any(word, {"at", "from", "in", "const", "+", "-", "[clone"}) ||
         starts_with_any(word, {"(", "::", "[opt", "[inlined", "[artificial", "[0x"});
}

bool next_word_overflows(const Line& line, const Line& next, size_t width) {
  return line.width + 1 + first_word(next.text).size() >= width;
}

// gdb prints these in the middle of a frame, up to the end of the line.
std::string_view without_warning(std::string_view text) {
  size_t start = text.find("Python Exception <");
  if (const size_t at = text.find("warning: "); at < start && !text.substr(at).starts_with("warning: RTTI")) {
    const std::string_view lead = text.substr(0, at);
    if (lead.empty() || ends_with_any(lead, {"=", "(", ", "})) start = at;
  }
  return trim(text.substr(0, start));
}

// A place where one line may have been wrapped into two.
struct Break {
  const Line& line;
  const Line& next;
  bool is_open = false;     // The line cannot end here.
  bool is_certain = false;  // The text is known to be wrapped.
};

std::vector<Break> possible_breaks(const Run& run) {
  std::vector<Break> breaks;
  for (size_t i = 0; i + 1 < run.size(); ++i) {
    const Line& line = *run[i];
    const Line& next = *run[i + 1];
    if (line.rule == nullptr || !may_be_rest(next) || is_source_under(line, next)) continue;
    if (line.text.starts_with('#') && without_warning(line.text).size() < line.text.size()) continue;
    breaks.push_back({line, next, ending_of(line, line.text) == Ending::open});
  }
  return breaks;
}

// Tells wrapping at a column, which leaves lines of exactly `width`, from wrapping at words.
Wrapping estimate_wrapping(std::span<const Break> breaks, size_t width) {
  if (width < narrowest) return {width};
  std::string_view counted;  // A recursion breaks alike many times, which shows no more than once.
  size_t exact = 0;
  size_t full = 0;
  size_t ragged = 0;
  for (const auto& [line, next, is_open, is_certain] : breaks) {
    if (next_word_overflows(line, next, width)) full += contains_any(next.text, {"::", "_Z"}) ? 2 : 1;
    if (line.width == width) {
      // One such line may be chance, so it takes more to go by.
      const bool round = width >= 80 && width % 20 == 0;
      const std::string_view last_word = std::string_view(line.text).substr(line.text.rfind(' ') + 1);
      const bool mid_word = is_fragment(next.text) && contains_any(last_word, {"/", "."});
      if (is_certain) {
        exact += 2;  // Two such lines make up for a short one.
      } else if (mid_word || (round && (is_open || !is_upper(next.text.front())))) {
        exact += enough_exact;
      } else if (!is_dependent(last_word) && !is_dependent(next.text) &&
                 std::exchange(counted, last_word) != last_word) {
        ++exact;
      }
    } else if (line.width + 1 < width) {
      ragged += is_open ? 4 : 1;
    }
  }
  const bool at_column = exact >= enough_exact && exact > ragged;
  return {width, at_column, !at_column && full >= 2};
}

// Whether a break at the column fell between two words. The space itself may have been trimmed since.
bool space_at_column(const Line& last, const Line& next) {
  return last.ends_in_space || next.indent > 0 || ends_with_any(last.text, {") at", ") from"}) ||
         (ends_with_any(last.text, {",", ")"}) && is_letter(next.text.front()));
}

void join_at_column(const Run& run, size_t width) {
  Line* start = nullptr;
  for (Line* line : run) {
    if (start == nullptr || start->width != width || !may_be_rest(*line) || is_source_under(*start, *line) ||
        start->text.size() > limits::text_line_bytes) {
      start = line;
      continue;
    }
    if (space_at_column(*start, *line)) start->text += ' ';
    start->text += std::exchange(line->text, {});
    start->width = line->width;
    start->ends_in_space = line->ends_in_space;
    start->rule = rule_at_start(start->text);
  }
}

// Wrapping at words still breaks after a hyphen, and within a word that is longer than a line.
bool breaks_word(std::string_view text, const Line& last, const Line& next, const Wrapping& wrapping) {
  if ((text.ends_with('=') && !text.ends_with(" =")) || text.ends_with('(')) return true;
  if (last.ends_in_space || next.indent > 0 || text.size() < 2 || wrapping.width < narrowest) return false;
  if (text.back() == '-' && is_name_char(text[text.size() - 2])) return true;
  if (next.text.starts_with("::") && last.width == wrapping.width && !text.ends_with(',')) return true;
  const size_t last_word = last.text.size() - (last.text.rfind(' ') + 1);
  const bool in_path =
      last.width >= wrapping.width && text.substr(0, text.size() - last_word).ends_with(") at ");
  if (in_path && !contains(last.text.substr(last.text.size() - last_word), ":") && is_fragment(next.text))
    return true;
  return last.width == wrapping.width && next.width <= wrapping.width && !is_dependent(next.text) &&
         !text.ends_with(',') && last_word + first_word(next.text).size() > wrapping.width;
}

// The program's own output can come between a frame's arguments and its place, which gdb indents.
bool interrupts_frame(std::span<Line* const> rest) {
  return rest.size() > 1 && rest[0]->indent < 2 && !is_dependent(rest[0]->text) && rest[1]->rule == nullptr &&
         rest[1]->indent >= 2 && starts_with_any(rest[1]->text, {"at ", "from /"});
}

// Adds following lines to the first of `run` for as long as that leads to a whole line.
void join_rest(std::span<Line* const> run, const Wrapping& wrapping) {
  Line& start = *run.front();
  const bool from_gdb = start.text.starts_with('#');
  std::string text(from_gdb ? without_warning(start.text) : start.text);
  Ending ending = ending_of(start, text);
  const Line* last = &start;
  size_t joined = 1;
  for (size_t i = 1; i < run.size() && run[i]->rule == nullptr && text.size() < limits::text_frame_bytes;
       ++i) {
    const Line& next = *run[i];
    const std::string_view part = from_gdb ? without_warning(next.text) : next.text;
    if (part.empty()) continue;
    if (ending != Ending::open && is_elision(part)) break;
    if (from_gdb && ending == Ending::done && text.ends_with(')') && interrupts_frame(run.subspan(i)))
      continue;
    const bool wrapped = ending == Ending::unsure && may_be_rest(next) && next.number == last->number + 1 &&
                         (wrapping.at_words ? next_word_overflows(*last, next, wrapping.width)
                                            : wrapping.at_column && last->width + 1 == wrapping.width);
    // Python indents the source under a frame, and that may start with "from" or "(".
    const bool is_source = !from_gdb && next.indent > start.indent;
    if (ending != Ending::open && !wrapped && (is_source || !is_dependent(part))) break;
    if (!breaks_word(text, *last, next, wrapping)) text += ' ';
    text += part;
    last = &next;
    ending = ending_of(start, text);
    if (ending == Ending::open) continue;
    start.text = text;
    if (const LineRule* rule = rule_at_start(text)) start.rule = rule;
    for (; joined <= i; ++joined) run[joined]->text.clear();
  }
}

void unwrap_run(const Run& run) {
  size_t width = 0;
  for (const Line* line : run) {
    if (line->rule != nullptr) width = std::max(width, line->width);
  }
  const Wrapping wrapping = estimate_wrapping(possible_breaks(run), width);
  if (wrapping.at_column) join_at_column(run, wrapping.width);
  for (size_t i = 0; i + 1 < run.size(); ++i) {
    if (run[i]->rule != nullptr && run[i]->rule->ending != nullptr && run[i + 1]->rule == nullptr) {
      join_rest(std::span(run).subspan(i), wrapping);
    }
  }
}

}  // namespace

std::string unwrap_paragraph(std::span<const Line> lines, size_t width) {
  std::vector<Break> breaks;
  for (size_t i = 1; i < lines.size(); ++i) breaks.push_back({lines[i - 1], lines[i], true, true});
  const Wrapping wrapping = estimate_wrapping(breaks, width);
  std::string text = lines.front().text;
  for (const Break& each : breaks) {
    if (wrapping.at_column ? each.line.width + 1 == width || space_at_column(each.line, each.next)
                           : !breaks_word(text, each.line, each.next, wrapping))
      text += ' ';
    text += each.next.text;
  }
  return text;
}

void unwrap(std::vector<Line>& lines) {
  std::unordered_map<const Reading*, Run> runs;
  for (Line& line : lines) runs[line.reading].push_back(&line);
  for (const auto& [reading, run] : runs) unwrap_run(run);
}

}  // namespace unknot::transcript
