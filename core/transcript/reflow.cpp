#include "core/transcript/reflow.h"

#include "core/base/scan.h"
#include "core/transcript/unwrap.h"

namespace unknot::transcript {
namespace {

constexpr size_t widest = 320;
constexpr size_t most_lines = 8192;
constexpr size_t slack = 8;  // Markup that was taken out has left its line a little short.
constexpr size_t enough_frames = 3;

// Where a frame may start: at "#12", "frame #12:" or `File "`. Only the first of each line matters.
size_t find_frame(std::string_view text) {
  for (size_t at = text.find('#'); at != npos; at = text.find('#', at + 1)) {
    std::string_view rest = text.substr(at);
    if ((at > 0 && !is_space(text[at - 1])) || !skip_shape(rest, "#9")) continue;
    if (rest.empty() || is_space(rest.front())) return at;
    if (rest.front() == ':') return text.substr(0, at).ends_with("frame ") ? at - 6 : at;
  }
  const size_t quote = text.find('"');
  const size_t file = quote == npos ? npos : text.find("File \"", quote - std::min<size_t>(quote, 5));
  return file == npos && text.ends_with(" File") ? text.size() - 4 : file;
}

std::string without_digits(std::string_view text) {
  std::string rest(text);
  std::erase_if(rest, is_digit);
  return rest;
}

}  // namespace

void Reflow::add(std::string_view line, size_t number) {
  if (!paragraph_.empty() && goes_on(line, number)) return;
  end_paragraph();
  if (line.size() > widest || find_frame(line) == npos) return sink_(line, number);
  prefix_ = read_prefix(line);
  hold(line, number, prefix_.length);
}

bool Reflow::goes_on(std::string_view line, size_t number) {
  if (line.size() > widest || paragraph_.size() >= most_lines) return false;
  // The rest of a wrapped line may look like more of a prefix, as "2: " does.
  const bool same_prefix =
      line.starts_with(std::string_view(paragraph_.front().line).substr(0, prefix_.length));
  const Prefix prefix = same_prefix ? prefix_ : read_prefix(line, prefix_.marks);
  const std::string_view word = first_word(trim(line.substr(prefix.length)));
  const bool last_is_full = paragraph_.back().line.size() + word.size() + slack >= width_;
  if (word.empty() || !last_is_full || prefix.writer != prefix_.writer) return false;
  hold(line, number, prefix.length);
  return true;
}

void Reflow::hold(std::string_view line, size_t number, size_t prefix_length) {
  paragraph_.push_back({std::string(line), number, prefix_length});
  // A single word may be longer than a line.
  if (contains(trim(paragraph_.back().body()), " ")) width_ = std::max(width_, line.size());
}

// Frames start within the lines, and not just after a prefix that we do not know.
bool Reflow::frames_run_on() const {
  size_t within = 0;
  size_t aligned = 0;
  std::optional<std::string> first_lead;
  for (const Held& held : paragraph_) {
    const std::string_view text = trim(held.body());
    const size_t at = find_frame(text);
    if (at == npos) continue;
    const std::string lead = without_digits(text.substr(0, at));
    const bool has_more = find_frame(text.substr(std::min(at + 8, text.size()))) != npos;
    if (!first_lead) first_lead = lead;
    const bool is_prefix = lead == first_lead || !prefix_shape(text.substr(0, at)).empty();
    ++(has_more || (!lead.empty() && !is_prefix) ? within : aligned);
  }
  return within >= enough_frames && within > aligned;
}

std::string Reflow::joined() const {
  std::vector<Line> lines;
  for (const Held& held : paragraph_) {
    const std::string_view body = held.body();
    lines.push_back({.text = std::string(trim(body)),
                     .indent = body.find_first_not_of(' '),
                     .width = held.line.size(),
                     .ends_in_space = body.ends_with(' ')});
  }
  return paragraph_.front().line.substr(0, prefix_.length) + unwrap_paragraph(lines, width_);
}

void Reflow::end_paragraph() {
  if (paragraph_.size() >= enough_frames && frames_run_on()) {
    sink_(joined(), paragraph_.front().number);
  } else {
    for (const Held& held : paragraph_) sink_(held.line, held.number);
  }
  paragraph_.clear();
  width_ = 0;
}

}  // namespace unknot::transcript
