// Python tracebacks as IPython and Jupyter, Rich, and `pytest --tb=short` restyle them.
#include "core/base/scan.h"
#include "core/capture/limits.h"
#include "core/transcript/formats/native_parts.h"
#include "core/transcript/formats/python_parts.h"

namespace unknot::transcript {
namespace {

constexpr std::string_view rich_border = "│";

// Some lines of source follow a frame, and an arrow marks its own: "---> 12 step()".
void read_marked_source(std::string_view text, Reading& reading) {
  skip(text, rich_border);
  skip_end(text, rich_border);
  skip_spaces(text);
  take_while(text, [](char c) { return c == '-'; });
  if (!skip(text, ">") && !skip(text, "❱")) return;
  skip_spaces(text);
  const auto line = take_number(text);
  if (!line) return;
  while (skip_spaces(text) || skip(text, rich_border)) {
  }
  Frame& frame = reading.trace->frames.back();
  frame.line = *line;
  frame.source = Text(text.substr(0, limits::source_line_length));
}

void add_styled_frame(std::string_view call, SourcePlace place, Reading& reading) {
  const std::string_view function = before(first_word(call), "(");
  const bool top_level = function.empty() || function.starts_with("<cell");
  add_traceback_frame(python_frame(top_level ? "<module>" : function, place.file, place.line), reading);
  reading.follower = read_marked_source;
}

// "File ~/net.py:12, in Net.forward(self, x)"
std::optional<SourcePlace> ipython_place(std::string_view text) {
  const auto place = read_source_place(before(text.substr(std::string_view("File ").size()), ", in "));
  return place && ends_with_any(place->file, {".py", ".pyx", ".pxi", ">"}) ? place : std::nullopt;
}

void read_ipython_file(std::string_view text, Reading& reading) {
  if (const auto place = ipython_place(text)) add_styled_frame(after(text, ", in "), *place, reading);
}

// "Cell In[3], line 5, in step(x)"
void read_cell(std::string_view text, Reading& reading) {
  add_styled_frame(after(text, ", in "), {before(text, ", "), number_after(text, ", line ").value_or(0)},
                   reading);
}

// Up to IPython 7, and in Colab: "/srv/net.py in forward(self, x)". Only the arrow gives the line.
bool is_old_ipython(std::string_view text) {
  const std::string_view file = take_word(text);
  return (file.ends_with(".py") || file.starts_with("<ipython-input-")) && skip(text, "in ") &&
         (text.starts_with('<') || contains(first_word(text), "("));
}

void read_old_ipython(std::string_view text, Reading& reading) {
  add_styled_frame(after(text, " in "), {first_word(text)}, reading);
}

// Rich's "/srv/net.py:12 in forward" and pytest's "net.py:12: in forward".
std::optional<SourcePlace> plain_place(std::string_view text) {
  std::string_view word = take_word(text);
  skip_end(word, ":");
  return text.starts_with("in ") && contains(word, ".py:") ? read_source_place(word) : std::nullopt;
}

bool is_rich(std::string_view text) { return plain_place(trim(text.substr(rich_border.size()))).has_value(); }

void read_rich(std::string_view text, Reading& reading) {
  if (is_rich(text))
    add_styled_frame(after(text, " in "), *plain_place(trim(text.substr(rich_border.size()))), reading);
}

bool is_pytest(std::string_view text) { return first_word(text).ends_with(':') && plain_place(text); }

void read_pytest(std::string_view text, Reading& reading) {
  add_styled_frame(after(text, " in "), *plain_place(text), reading);
  reading.follower = read_python_details;
}

constexpr LineRule styled_lines[] = {
    {"File ", read_ipython_file, Place::line_start, nullptr,
     [](std::string_view text) { return ipython_place(text).has_value(); }},
    {"Cell In[9], line 9", read_cell},
    {"Cell In [9], line 9", read_cell},
    {rich_border, read_rich, Place::line_start, nullptr, is_rich},
    {"", read_old_ipython, Place::line_start, nullptr, is_old_ipython},
    {"", read_pytest, Place::line_start, nullptr, is_pytest},
};

}  // namespace

LineRules styled_traceback_rules() { return styled_lines; }

}  // namespace unknot::transcript
