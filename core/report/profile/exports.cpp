#include "core/report/profile/exports.h"

#include <fmt/core.h>

#include <cmath>
#include <map>
#include <ostream>
#include <protozero/pbf_writer.hpp>
#include <ranges>

#include "core/base/unicode.h"
#include "core/base/version.h"
#include "core/report/profile/flame_stacks.h"
#include "core/report/profile/profile_tables.h"
#include "core/snapshot/json_writer.h"
#include "core/wording/profile_words.h"

namespace unknot {
namespace {

const Process& process_of(const Report& report, const FlameStack& stack) {
  return report.snapshot.processes[report.profile->processes[stack.process].process];
}

std::string thread_label_of(const FlameStack& stack) {
  const ProfiledThread& thread = *stack.entry->thread;
  return printable(fmt::format("thread {} {}", thread.tid, thread.name.view()));
}

class PprofWriter {
 public:
  // The fields' numbers in profile.proto.
  enum ProfileField : uint8_t {
    sample_type = 1,
    sample = 2,
    location = 4,
    function = 5,
    string_table = 6,
    duration_nanos = 10,
    default_sample_type = 14
  };

  PprofWriter() { number_of(""); }

  void add_sample_type(std::string_view name) {
    const int64_t type = number_of(name), unit = number_of("nanoseconds");
    protozero::pbf_writer message(profile_, sample_type);
    message.add_int64(1, type);
    message.add_int64(2, unit);
  }

  // It gets a location and a function, both with this id.
  void add_frame(uint64_t id, const FlameFrame& frame) {
    const int64_t name = number_of(frame.name), file = number_of(frame.file);
    {
      protozero::pbf_writer message(profile_, function);
      message.add_uint64(1, id);
      message.add_int64(2, name);
      message.add_int64(4, file);
    }
    protozero::pbf_writer message(profile_, location);
    message.add_uint64(1, id);
    protozero::pbf_writer line(message, 4);
    line.add_uint64(1, id);
    line.add_int64(2, frame.line);
  }

  void add_sample(const FlameStack& stack, const Process& process) {
    std::vector<std::pair<int64_t, int64_t>> tags{
        {number_of("process"), number_of(std::to_string(process.pid.value_or(0)))},
        {number_of("thread"), number_of(thread_label_of(stack))}};
    if (process.rank) tags.emplace_back(number_of("rank"), number_of(std::to_string(*process.rank)));
    protozero::pbf_writer message(profile_, sample);
    for (const size_t frame : stack.frames | std::views::reverse) message.add_uint64(1, frame + 1);
    for (const bool cpu : {false, true}) message.add_int64(2, std::llround(stack.entry->time(cpu) * 1e9));
    for (const auto& [key, value] : tags) {
      protozero::pbf_writer label(message, 3);
      label.add_int64(1, key);
      label.add_int64(2, value);
    }
  }

  const std::string& finish(std::string_view shown_first, double seconds) {
    profile_.add_int64(default_sample_type, number_of(shown_first));
    profile_.add_int64(duration_nanos, std::llround(seconds * 1e9));
    return bytes_;
  }

 private:
  // No message may be open.
  int64_t number_of(std::string_view text) {
    const auto [known, is_new] = strings_.try_emplace(std::string(text), std::ssize(strings_));
    if (is_new) profile_.add_string(string_table, known->first);
    return known->second;
  }

  std::string bytes_;
  protozero::pbf_writer profile_{bytes_};
  std::map<std::string, int64_t> strings_;
};

}  // namespace

void write_collapsed(const Report& report, const View& view, std::ostream& out) {
  const FlameStacks all = flame_stacks(report, view, true);
  const auto without_separator = [](std::string text) {
    std::ranges::replace(text, ';', ':');
    return text;
  };
  std::vector<std::string> names;
  for (const FlameFrame& frame : all.frames) {
    const std::string place = frame.file + (frame.line > 0 ? fmt::format(":{}", frame.line) : "");
    names.push_back(without_separator(frame.name + (place.empty() ? "" : " (" + place + ")")));
  }
  std::map<std::string, double> samples;
  for (const FlameStack& stack : all.stacks) {
    std::string line =
        report.profile->processes.size() > 1 ? profiled_process_words(process_of(report, stack)) + ";" : "";
    line += without_separator(thread_label_of(stack));
    for (const size_t frame : stack.frames) line.append(";").append(names[frame]);
    const ProfileEntry& entry = *stack.entry;
    samples[line] +=
        static_cast<double>(entry.count->samples) * (view.cpu_time ? entry.cpu_seconds / entry.seconds : 1);
  }
  // What rounding takes from one stack goes to the next, so that many rare ones keep their sum.
  double rest = 0;
  for (const auto& [line, count] : samples) {
    const int64_t whole = std::llround(count + rest);
    rest += count - static_cast<double>(whole);
    if (whole > 0) out << line << ' ' << whole << '\n';
  }
}

void write_speedscope(const Report& report, const View& view, std::ostream& out) {
  const FlameStacks all = flame_stacks(report, view, true);
  // It opens the first, so the threads that lead come before the others.
  std::map<std::tuple<bool, size_t, ThreadId>, std::vector<const FlameStack*>> by_thread;
  for (const FlameStack& stack : all.stacks) {
    if (stack.entry->time(view.cpu_time) > 0)
      by_thread[{!stack.entry->is_lead, stack.process, stack.entry->thread->tid}].push_back(&stack);
  }
  JsonWriter json(out);
  const auto text = [&](std::string_view key, std::string_view value) {
    json.key(key);
    json.string(value);
  };
  const auto list = [&](std::string_view key, const auto& items, const auto& write) {
    json.key(key);
    json.open('[');
    for (const auto& item : items) write(item);
    json.close(']');
  };
  json.open('{');
  text("$schema", "https://www.speedscope.app/file-format-schema.json");
  text("exporter", fmt::format("unknot@{}", version()));
  text("name", recording_title(report, view.width));
  json.key("shared");
  json.open('{');
  list("frames", all.frames, [&](const FlameFrame& frame) {
    json.new_line();
    json.open('{');
    text("name", frame.name);
    if (!frame.file.empty()) text("file", frame.file);
    if (frame.line > 0) {
      json.key("line");
      json.integer(frame.line);
    }
    json.close('}');
  });
  json.close('}');
  list("profiles", by_thread, [&](const auto& thread) {
    const std::vector<const FlameStack*>& stacks = thread.second;
    json.new_line();
    json.open('{');
    text("type", "sampled");
    text("name", profiled_process_words(process_of(report, *stacks.front())) + ", " +
                     thread_label_of(*stacks.front()));
    text("unit", "seconds");
    list("samples", stacks, [&](const FlameStack* stack) {
      json.open('[');
      for (const size_t frame : stack->frames) json.integer(static_cast<int64_t>(frame));
      json.close(']');
    });
    double total = 0;
    list("weights", stacks, [&](const FlameStack* stack) {
      json.real(stack->entry->time(view.cpu_time));
      total += stack->entry->time(view.cpu_time);
    });
    json.key("startValue");
    json.integer(0);
    json.key("endValue");
    json.real(total);
    json.close('}');
  });
  json.close('}');
}

void write_pprof(const Report& report, const View& view, std::ostream& out) {
  const FlameStacks all = flame_stacks(report, view, true);
  PprofWriter pprof;
  pprof.add_sample_type("wall");
  pprof.add_sample_type("cpu");
  for (size_t i = 0; i < all.frames.size(); ++i) pprof.add_frame(i + 1, all.frames[i]);
  for (const FlameStack& stack : all.stacks) pprof.add_sample(stack, process_of(report, stack));
  out << pprof.finish(
      view.cpu_time ? "cpu" : "wall",
      std::ranges::max_element(report.profile->processes, {}, &ProfiledProcess::seconds)->seconds);
}

}  // namespace unknot
