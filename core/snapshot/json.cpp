#include "core/snapshot/json.h"

#include <fmt/core.h>

#include <istream>
#include <nlohmann/json.hpp>

#include "core/base/limits.h"
#include "core/snapshot/json_slot.h"
#include "core/transcript/decoded_input.h"

namespace unknot {
namespace {

// Groups and findings are computed again.
struct SavedReport {
  std::string format;
  std::optional<std::vector<Process>> processes;
  std::vector<std::string> warnings;
  std::vector<Host> hosts;
};

void json_fields(MaybeConst<SavedReport> auto& report, auto&& field) {
  field("format", report.format, Written::always);
  field("processes", report.processes, Written::always);
  field("warnings", report.warnings, Written::always);
  field("hosts", report.hosts, Written::if_set);
}

// Puts each of the parser's events straight into its place, so no document is built.
class ReportParser final : public nlohmann::json::json_sax_t {
 public:
  ReportParser(SavedReport& report, StackBuilder& builder) : root_(json_slot(report)), builder_(builder) {}

  const std::string& problem() const { return problem_; }

  bool null() override {
    if (open_.back().is_array) return refuse_value(next_slot());
    return true;
  }
  bool boolean(bool value) override { return put(value); }
  bool number_integer(int64_t value) override { return put(value); }
  bool number_unsigned(uint64_t value) override {
    return std::in_range<int64_t>(value) ? put(static_cast<int64_t>(value)) : put(static_cast<double>(value));
  }
  bool number_float(double value, const std::string& /*text*/) override { return put(value); }
  bool string(std::string& value) override { return put(std::string_view(value)); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(size_t /*size*/) override { return open(JsonObjectStart{}); }
  bool start_array(size_t /*size*/) override { return open(JsonArrayStart{}); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }
  bool key(std::string& name) override {
    open_.back().key = name;
    return true;
  }
  bool parse_error(size_t position, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    problem_ = fmt::format("its JSON is cut off or invalid at byte {}, in {}", position, path());
    return false;
  }

 private:
  struct Container {
    JsonSlot slot;
    bool is_array = false;
    size_t count = 0;
    std::string key;
  };

  JsonSlot next_slot() {
    if (open_.empty()) return root_;
    Container& parent = open_.back();
    return parent.slot.child(parent.slot.value, parent.key, parent.count++, builder_);
  }

  std::string path() const {
    std::string text;
    for (const Container& container : open_) {
      if (container.is_array && container.count > 0) text += fmt::format("[{}]", container.count - 1);
      if (!container.key.empty()) text.append(text.empty() ? "" : ".").append(container.key, 0, 40);
    }
    return text;
  }

  // Parsing goes on, because the format, which may come later, tells what to say about it.
  bool refuse_value(const JsonSlot& slot) {
    if (slot.value != nullptr && problem_.empty())
      problem_ = path() + " has a value of the wrong type or range";
    return true;
  }

  bool put(const JsonEvent& event) {
    const JsonSlot slot = next_slot();
    return slot.accept(slot.value, event) || refuse_value(slot);
  }

  bool open(const JsonEvent& event) {
    if (open_.size() >= limits::json_nesting) {
      problem_ = fmt::format("it is nested more than {} levels deep", limits::json_nesting);
      return false;
    }
    if (!open_.empty() && open_.back().count >= limits::json_list_items) {
      problem_ = fmt::format("{} is past the limit of {} items in a list", path(), limits::json_list_items);
      return false;
    }
    const JsonSlot slot = next_slot();
    const bool suits = slot.accept(slot.value, event);
    if (!suits) refuse_value(slot);
    open_.push_back({suits ? slot : JsonSlot{}, std::holds_alternative<JsonArrayStart>(event)});
    return true;
  }

  bool close() {
    open_.back().slot.finish(open_.back().slot.value, builder_);
    open_.pop_back();
    return true;
  }

  JsonSlot root_;
  StackBuilder& builder_;
  std::vector<Container> open_;
  std::string problem_;
};

// Stops before a '{' that is the first thing on its line, or follows the previous object.
bool skip_to_object(std::streambuf& in) {
  bool line_is_blank = true;
  for (int c = in.sgetc(); c != std::streambuf::traits_type::eof(); c = in.snextc()) {
    if (c == '{' && line_is_blank) return true;
    line_is_blank = c == '\n' || c == '\r' || (line_is_blank && (c == ' ' || c == '\t'));
  }
  return false;
}

Result<void> add_report(Snapshot& snapshot, SavedReport report, const std::string& problem) {
  if (report.format != json_format) {
    return fail(fmt::format("the saved report has format \"{}\", and this unknot reads \"{}\"",
                            report.format.substr(0, 40), json_format),
                "Read it with the unknot that wrote it.");
  }
  if (!problem.empty() || !report.processes) {
    return fail("the saved report is damaged: " + (problem.empty() ? "it has no \"processes\"" : problem),
                "Save it again with --json.");
  }
  append(snapshot,
         Snapshot{*std::move(report.processes), std::move(report.warnings), std::move(report.hosts)});
  return {};
}

}  // namespace

Result<Snapshot> read_snapshot_json(std::istream& in) {
  Snapshot snapshot;
  StackBuilder builder;
  bool found = false;
  std::string first_problem;
  DecodedInput text(in);
  while (skip_to_object(*text.rdbuf())) {
    SavedReport report;
    ReportParser parser(report, builder);
    nlohmann::json::sax_parse(text, &parser, nlohmann::json::input_format_t::json, /*strict=*/false);
    builder.frames.clear();
    // Other programs log JSON too.
    if (!report.format.starts_with("unknot") && (report.format.empty() || !report.processes)) {
      if (first_problem.empty()) first_problem = parser.problem();
      continue;
    }
    if (auto appended = add_report(snapshot, std::move(report), parser.problem()); !appended) {
      return tl::unexpected(appended.error());
    }
    found = true;
  }
  if (found) return snapshot;
  return fail(
      "this is not a saved report: " +
          (first_problem.empty() ? fmt::format("no JSON object in it has \"format\": \"{}\"", json_format)
                                 : first_problem),
      "Save one with --json.");
}

}  // namespace unknot
