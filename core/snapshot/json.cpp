#include "core/snapshot/json.h"

#include <fmt/core.h>

#include <istream>
#include <map>
#include <nlohmann/json.hpp>

#include "core/base/decoded_input.h"
#include "core/snapshot/census.h"
#include "core/snapshot/json_slot.h"
#include "core/snapshot/json_text.h"
#include "core/snapshot/limits.h"

namespace unknot {
namespace {

// Groups and findings are computed again.
struct SavedReport {
  std::string format;
  std::optional<std::vector<Process>> processes;
  std::vector<std::string> warnings;
  std::vector<Host> hosts;
  bool narrowed = false;
};

void json_fields(MaybeConst<SavedReport> auto& report, auto&& field) {
  field("format", report.format, Written::always);
  field("processes", report.processes, Written::always);
  field("warnings", report.warnings, Written::always);
  field("hosts", report.hosts, Written::if_set);
  field("narrowed", report.narrowed, Written::if_set);
}

// Stacks by their text, from after the '[' up to and with the ']'. Most of a job's report is the same few.
class KnownStacks {
 public:
  using Entry = std::pair<const std::string, Stack>;

  // No array is the start of another, so only the last one that sorts before `text` can be its start.
  const Entry* at_start_of(std::string_view text) const {
    const auto after = stacks_.upper_bound(text);
    if (after == stacks_.begin()) return nullptr;
    const Entry& entry = *std::prev(after);
    return text.starts_with(entry.first) ? &entry : nullptr;
  }

  void add(std::string_view text, const Stack& stack) {
    bytes_ += text.size() + sizeof(Entry);
    if (bytes_ > limits::json_known_stacks_bytes) *this = {};
    stacks_.emplace(text, stack);
  }

 private:
  std::map<std::string, Stack, std::less<>> stacks_;
  size_t bytes_ = 0;
};

// Puts each of the parser's events straight into its place, so no document is built.
class ReportParser final : public nlohmann::json::json_sax_t {
 public:
  ReportParser(SavedReport& report, JsonText& text, StackBuilder& builder, KnownStacks& known, Census& census)
      : root_(json_slot(report)),
        text_(text),
        start_(text.offset()),
        builder_(builder),
        known_(known),
        census_(census) {}

  const std::string& problem() const { return problem_; }
  bool is_past_limit() const { return past_limit_; }

  bool null() override {
    if (!admit_value()) return false;
    if (open_.back().is_array) return refuse_value(next_slot());
    return true;
  }
  bool boolean(bool value) override { return put(value); }
  bool number_integer(int64_t value) override { return put(value); }
  bool number_unsigned(uint64_t value) override {
    return std::in_range<int64_t>(value) ? put(static_cast<int64_t>(value)) : put(static_cast<double>(value));
  }
  bool number_float(double value, const std::string& /*text*/) override { return put(value); }
  bool string(std::string& value) override { return is_within_limit() && put(std::string_view(value)); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(size_t /*size*/) override { return open(JsonObjectStart{}); }
  bool start_array(size_t /*size*/) override { return open(JsonArrayStart{}); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }
  bool key(std::string& name) override {
    if (!is_within_limit()) return false;
    open_.back().key = name;
    return true;
  }
  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    if (!is_within_limit()) return false;
    problem_ =
        fmt::format("its JSON is cut off or invalid at byte {}, in {}", text_.offset() - start_, path());
    return false;
  }

 private:
  bool is_within_limit() {
    return !text_.value_is_too_long() ||
           exceed(fmt::format("{} is over {} MiB long", path(), limits::text_line_bytes / limits::MiB));
  }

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

  bool exceed(std::string problem) {
    problem_ = std::move(problem);
    past_limit_ = true;
    return false;
  }

  size_t& tally_of(const Container& list) {
    constexpr size_t depth_of_processes = 2;
    constexpr size_t depth_of_threads = 4;
    if (list.slot.stack != nullptr) return census_.frames;
    if (open_.size() == depth_of_processes && open_[0].key == "processes") return census_.processes;
    return open_.size() == depth_of_threads && open_[2].key == "threads" ? census_.threads : census_.records;
  }

  bool admit_value() {
    text_.begin_value();
    if (open_.empty()) return true;
    const Container& parent = open_.back();
    if (parent.count >= limits::json_list_items)
      return exceed(
          fmt::format("{} is past the limit of {} items in a list", path(), limits::json_list_items));
    if (!parent.is_array || parent.slot.value == nullptr) return true;
    ++tally_of(parent);
    return census_.within_limits();
  }

  bool put(const JsonEvent& event) {
    if (!admit_value()) return false;
    const JsonSlot slot = next_slot();
    return slot.accept(slot.value, event) || refuse_value(slot);
  }

  bool open(const JsonEvent& event) {
    if (open_.size() >= limits::json_nesting)
      return exceed(fmt::format("it is nested more than {} levels deep", limits::json_nesting));
    if (!admit_value()) return false;
    const JsonSlot slot = next_slot();
    const bool suits = slot.accept(slot.value, event);
    if (!suits) refuse_value(slot);
    const bool is_done = !suits || (slot.stack != nullptr && skip_known_stack(*slot.stack));
    open_.push_back({is_done ? JsonSlot{} : slot, std::holds_alternative<JsonArrayStart>(event)});
    return true;
  }

  // The parser has taken the '[' and no more. It is left the ']', and so sees an empty array.
  bool skip_known_stack(Stack& stack) {
    stack_start_ = text_.offset();
    const KnownStacks::Entry* known = known_.at_start_of(text_.ahead());
    if (known == nullptr) return false;
    text_.skip(known->first.size() - 1);
    stack = known->second;
    return true;
  }

  bool close() {
    const JsonSlot& slot = open_.back().slot;
    slot.finish(slot.value, builder_);
    if (slot.stack != nullptr && problem_.empty()) {
      if (const auto text = text_.since(stack_start_)) known_.add(*text, *slot.stack);
    }
    open_.pop_back();
    return true;
  }

  JsonSlot root_;
  JsonText& text_;
  uint64_t start_;
  uint64_t stack_start_ = 0;
  StackBuilder& builder_;
  KnownStacks& known_;
  Census& census_;
  std::vector<Container> open_;
  std::string problem_;
  bool past_limit_ = false;
};

Result<void> add_report(Snapshot& snapshot, SavedReport report, const ReportParser& parser) {
  const std::string& problem = parser.problem();
  if (report.format != json_format) {
    return fail(fmt::format("the saved report has format \"{}\", and this unknot reads \"{}\"",
                            report.format.substr(0, 40), json_format),
                "Read it with the unknot that wrote it.");
  }
  if (parser.is_past_limit())
    return fail("the saved report is past a limit: " + problem, "Save it again with --json, or save less.");
  if (!problem.empty() || !report.processes) {
    return fail("the saved report is damaged: " + (problem.empty() ? "it has no \"processes\"" : problem),
                "Save it again with --json.");
  }
  if (std::ranges::any_of(*report.processes, [](const Process& process) {
        return process.profile && !process.profile->is_sound();
      }))
    return fail("the saved report is damaged: a profile has a number that is out of range",
                "Record it again.");
  if (report.narrowed)
    report.warnings.emplace_back(
        "the report was saved with --thread or --rank, so a fault that involves the other threads cannot be "
        "found again");
  append(snapshot,
         Snapshot{*std::move(report.processes), std::move(report.warnings), std::move(report.hosts)});
  return {};
}

}  // namespace

struct SnapshotReader::State {
  JsonText text;
  StackBuilder builder;
  KnownStacks known;
};

SnapshotReader::SnapshotReader() : state_(std::make_unique<State>()) {}
SnapshotReader::~SnapshotReader() = default;

Result<Snapshot> read_snapshot_json(std::istream& in) { return SnapshotReader().read(in); }

Result<Snapshot> SnapshotReader::read(std::istream& in) {
  auto& [text, builder, known] = *state_;
  Snapshot snapshot;
  Census census;
  bool found = false;
  std::string first_problem;
  DecodedInput decoded(in);
  text.start(*decoded.rdbuf());
  while (text.skip_to_object()) {
    SavedReport report;
    ReportParser parser(report, text, builder, known, census);
    nlohmann::json::sax_parse(JsonText::Iterator{&text}, JsonText::Iterator{}, &parser,
                              nlohmann::json::input_format_t::json, /*strict=*/false);
    builder.frames.clear();
    if (!census.within_limits()) return fail("it has " + census.excess().cause, census.excess().remedy);
    // Other programs log JSON too.
    if (!report.format.starts_with("unknot") && (report.format.empty() || !report.processes)) {
      if (first_problem.empty()) first_problem = parser.problem();
      continue;
    }
    if (auto appended = add_report(snapshot, std::move(report), parser); !appended) {
      return tl::unexpected(appended.error());
    }
    found = true;
  }
  if (found) return snapshot;
  return fail_as(
      ErrorKind::unrelated_input,
      "this is not a saved report: " +
          (first_problem.empty() ? fmt::format("no JSON object in it has \"format\": \"{}\"", json_format)
                                 : first_problem),
      "Save one with --json.");
}

}  // namespace unknot
