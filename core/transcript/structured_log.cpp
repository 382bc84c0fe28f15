#include "core/transcript/structured_log.h"

#include <fmt/core.h>

#include <vector>

#include "core/base/scan.h"
#include "core/transcript/ips_report.h"
#include "core/transcript/limits.h"
#include "core/transcript/log_value.h"

namespace unknot::transcript {
namespace {

// Docker, journald, CloudWatch, Google Cloud, Loki, Splunk, Datadog, notebooks and the usual loggers.
bool names_message(std::string_view key) {
  return is_any(
      key, {"log", "MESSAGE", "message", "Message", "@message", "msg", "textPayload", "line", "Line", "_raw",
            "content", "Content", "body", "event", "text", "traceback", "stdout", "stderr"});
}

// A record of one line is told by its start. One of several lines has a bracket alone on its first.
bool starts_json(std::string_view line) {
  line = trim(line);
  return is_any(line, {"{", "["}) || starts_with_any(line, {"{\"", "[{", "{ \"", "[ {"});
}

std::vector<std::string> csv_fields(std::string_view row) {
  std::vector<std::string> fields(1);
  bool quoted = false;
  for (size_t at = 0; at < row.size(); ++at) {
    if (quoted && row.substr(at).starts_with("\"\"")) {
      fields.back() += row[++at];
    } else if (row[at] == '"') {
      quoted = !quoted;
    } else if (row[at] == ',' && !quoted) {
      fields.emplace_back();
    } else {
      fields.back() += row[at];
    }
  }
  return fields;
}

// Of several columns that could hold the message, such as `line` and `message`, the last usually does.
std::optional<CsvColumns> csv_columns(std::string_view header) {
  const std::vector<std::string> names =
      header.size() < limits::text_frame_bytes ? csv_fields(header) : std::vector<std::string>();
  const auto column = std::find_if(names.rbegin(), names.rend(), names_message);
  if (column == names.rend() || names.size() < 2) return std::nullopt;
  return CsvColumns{.count = names.size(), .message = static_cast<size_t>(names.rend() - column) - 1};
}

// In the forms that read_prefix knows.
std::string writer_prefix(const LogValue& record) {
  const std::string rank = text_of(record, "rank"), pid = text_of(record, "_PID");
  return is_number(rank)  ? fmt::format("[rank{}]: ", rank)
         : is_number(pid) ? fmt::format("(pid={}) ", pid)
                          : "";
}

// A string counts if its key is one for messages, or if it has several lines. A notebook's cells hold code
// too.
template <class Visit>
void visit_texts(const LogValue& value, bool is_message, std::string prefix, int depth_left,
                 const Visit& visit) {
  if (value.is_string() && (is_message || contains(value.get_ref<const std::string&>(), "\n")))
    visit(value.get_ref<const std::string&>(), prefix);
  if (!value.is_structured() || depth_left == 0) return;
  if (std::string own = writer_prefix(value); !own.empty()) prefix = std::move(own);
  for (const auto& [key, member] : value.items()) {
    if (key != "source")
      visit_texts(member, value.is_array() ? is_message : names_message(key), prefix, depth_left - 1, visit);
  }
}

}  // namespace

void StructuredLog::add(std::string_view line) {
  if (++lines_ == 1 && !starts_json(line)) {
    csv_ = csv_columns(line);
    if (csv_) return;
  }
  if (record_.empty()) {
    has_crash_report_ |= line.starts_with("Translated Report");
    if (!csv_ && !starts_json(line)) return sink_(line, lines_);
    first_line_ = lines_;
  }
  record_.append(line).append("\n");
  has_overlong_record_ |= record_.size() > limits::text_record_bytes;
  if (scan(line) || record_.size() > limits::text_record_bytes) finish();
}

// JSON has no line break in a string, so a line that ends in one ends the record too.
bool StructuredLog::scan(std::string_view line) {
  for (size_t at = 0; at < line.size(); ++at) {
    if (line[at] == '\\' && in_string_ && !csv_) {
      ++at;
    } else if (line[at] == '"') {
      in_string_ = !in_string_;
    } else if (!in_string_ && is_one_of(line[at], "{[]}")) {
      depth_ += is_one_of(line[at], "{[") ? 1 : -1;
    }
  }
  return csv_ ? !in_string_ : in_string_ || depth_ <= 0;
}

void StructuredLog::finish() {
  if (record_.empty()) return;
  if (!(csv_ ? read_csv_row() : read_json())) {
    for (std::string_view rest = record_; !rest.empty(); rest = after(rest, "\n"))
      sink_(before(rest, "\n"), first_line_++);
  }
  record_.clear();
  depth_ = 0;
  in_string_ = false;
}

bool StructuredLog::read_json() {
  constexpr int deepest = 16;
  if (depth_ < 0 || depth_ > deepest || (depth_ > 0 && !in_string_)) return false;
  // Log shippers cut long lines off, which is nearly always within the message.
  const std::string whole = record_.substr(0, record_.size() - 1) +
                            (in_string_ ? '"' + std::string(static_cast<size_t>(depth_), '}') : "");
  // What lies deeper is dropped as it is parsed, so that it takes no memory.
  const LogValue record = LogValue::parse(
      whole, [](int depth, LogValue::parse_event_t, LogValue&) { return depth <= deepest; }, false);
  if (record.is_discarded()) return false;
  if (!is_ips_report(record)) {
    visit_texts(record, false, "", deepest,
                [&](std::string_view text, std::string_view prefix) { pass_on(text, prefix); });
  } else if (!has_crash_report_) {
    pass_on(classic_crash_report(record));
  }
  return true;
}

// A row that does not fit the header shows that the file is a plain log after all.
bool StructuredLog::read_csv_row() {
  const std::vector<std::string> fields = csv_fields(record_.substr(0, record_.size() - 1));
  if (!csv_ || fields.size() != csv_->count) {
    if (record_.size() > 1) csv_.reset();
    return false;
  }
  for (size_t column = 0; column < fields.size(); ++column) {
    if (column == csv_->message || contains(fields[column], "\n")) pass_on(fields[column]);
  }
  return true;
}

void StructuredLog::pass_on(std::string_view text, std::string_view prefix) {
  do {
    std::string_view line = before(text, "\n");
    if (line.ends_with('\r')) line.remove_suffix(1);
    // A progress bar returns to the start of its line.
    for (std::string_view part = line; true; part = after(part, "\r")) {
      sink_(std::string(prefix).append(before(part, "\r")), first_line_);
      if (!contains(part, "\r")) break;
    }
    text = after(text, "\n");
  } while (!text.empty());
}

}  // namespace unknot::transcript
