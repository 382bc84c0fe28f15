#include "core/transcript/formats/watchdog.h"

#include <utility>

#include "core/base/scan.h"
#include "core/python/limits.h"
#include "core/snapshot/limits.h"
#include "core/torch/flight_recorder.h"
#include "core/torch/work_kinds.h"
#include "core/transcript/limits.h"
#include "core/transcript/prefix.h"

namespace unknot::transcript {
namespace {

constexpr std::string_view timeout_words = "Watchdog caught collective operation timeout";
constexpr std::string_view device_error_words = "CUDA error: ";

struct Label {
  std::optional<int> rank;  // Within the job.
  std::optional<int> group_rank;
  Text group;
  Text description;
};

// "[rank3]:" counts within the job. Then come "[Rank 1]", "[PG 2 Rank 1]", "[PG 2 (tp) Rank 1]" or
// "[PG ID 1 PG GUID 2(tp) Rank 1]", which count within the group.
Label read_watchdog_label(std::string_view line) {
  const size_t start = std::min(line.find("[PG "), line.find("[Rank "));
  const std::string_view inside = start == npos ? "" : before(line.substr(start), "]");
  Label label{number_after(line, "[rank"), number_after(inside, "Rank ")};
  if (!label.rank) label.rank = read_prefix(line.substr(0, start)).writer.rank;
  std::string_view name = after(inside, contains(inside, "GUID ") ? "GUID " : "[PG ");
  label.group = Text(take_while(name, is_name_char));
  if (const std::string_view description = between(inside, "(", ")"); description != "undefined")
    label.description = Text(description);
  return label;
}

// The oldest releases give no number.
Work timed_out_work(std::string_view text) {
  std::string_view type = after(text, "OpType=");
  Work work{.name = work_name(take_while(type, is_name_char)),
            .number = number_after<int64_t>(text, "SeqNum=").value_or(0),
            .input_elements = number_after<int64_t>(text, "NumelIn="),
            .output_elements = number_after<int64_t>(text, "NumelOut="),
            .state = WorkState::timed_out};
  // A batch may be of sends and receives, whose numbers the ranks do not share.
  work.point_to_point = is_any(work.name.view(), {"send", "recv", "coalesced"});
  if (const auto milliseconds = number_after<int64_t>(text, "ran for "))
    work.age = static_cast<double>(*milliseconds) / 1000;
  return work;
}

// "last enqueued NCCL work: 7", with or without "NCCL". Before the first work it is -1.
std::optional<int64_t> count_after(std::string_view line, std::string_view words) {
  std::string_view rest = after(line, words);
  skip(rest, "NCCL ");
  if (!skip(rest, "work: ")) return std::nullopt;
  return rest.starts_with("-1") ? 0 : take_number<int64_t>(rest);
}

// The line of a timeout names no group, but the lines after it do, with the same number.
ProcessGroup& group_for(const Label& label, std::optional<int64_t> number,
                        std::vector<ProcessGroup>& groups) {
  auto group = std::ranges::find_if(groups, [&](const ProcessGroup& each) {
    if (!label.group.empty() && !each.name.empty()) return each.name == label.group;
    return each.rank == label.group_rank && !each.works->empty() && each.works->front().number == number;
  });
  if (group == groups.end())
    group = groups.insert(group,
                          {.backend = Text("nccl"), .rank = *label.group_rank, .works = std::vector<Work>()});
  if (!label.group.empty()) group->name = label.group;
  if (!label.description.empty()) group->description = label.description;
  return *group;
}

void complete_group(int rank, ProcessGroup& group) {
  if (group.name.empty() && group.rank == rank) group.name = Text("0");
  if (group.works->empty()) {
    if (group.enqueued > group.completed) group.works->push_back({.number = *group.completed + 1});
    return;
  }
  const Work& work = group.works->front();
  group.collective = work.name;
  if (work.point_to_point || work.number == 0)
    group.enqueued = group.completed = std::nullopt;
  else
    group.completed = work.number - 1;
}

}  // namespace

void WatchdogLog::read(std::string_view line) {
  line = line.substr(0, limits::text_frame_bytes);
  const bool is_timeout = contains(line, timeout_words);
  const bool is_device_error = contains(line, device_error_words);
  const auto enqueued = count_after(line, "ast enqueued ");
  if (!is_timeout && !is_device_error && !enqueued) return;
  Label label = read_watchdog_label(line);
  // Old releases give only the rank within the group. So does the `what():` line of new ones.
  if (label.rank && label.group_rank && !std::exchange(has_job_ranks_, true)) {
    for (auto& [rank, log] : ranks_) log.groups.clear();
  }
  if (!label.rank && !has_job_ranks_) label.rank = label.group_rank;
  if (!label.rank || ranks_.size() > limits::written_processes) return;
  if (is_device_error) {
    std::string& first = ranks_[*label.rank].device_error;
    if (first.empty()) first = line.substr(line.find(device_error_words), limits::name_length);
    return;
  }
  if (!label.group_rank) return;
  std::vector<ProcessGroup>& groups = ranks_[*label.rank].groups;
  if (groups.size() == limits::dump_groups) return;
  if (is_timeout) {
    const Work work = timed_out_work(after(line, timeout_words));
    std::vector<Work>& works = *group_for(label, work.number, groups).works;
    if (works.empty()) works = {work};
    return;
  }
  auto failed = number_after<int64_t>(line, contains(line, "sequence id: ") ? "sequence id: " : "at work: ");
  if (!failed) failed = number_after<int64_t>(line, "Timeout at NCCL work: ");
  const int64_t completed = count_after(line, "ast completed ").value_or(-1);
  if (completed < 0) return;
  ProcessGroup& group = group_for(label, failed, groups);
  group.enqueued = enqueued;
  // Some releases print garbage until a work has ended.
  group.completed = completed > *enqueued ? 0 : completed;
}

void WatchdogLog::add_to(std::vector<Process>& processes) {
  std::map<int, size_t> shown;
  bool shows_device_error = false;
  for (size_t i = 0; i < processes.size(); ++i) {
    if (processes[i].rank) shown[*processes[i].rank] = i;
    for (const Thread& thread : processes[i].threads)
      shows_device_error |= thread.exception && contains(thread.exception->message, device_error_words);
  }
  for (auto& [rank, log] : ranks_) {
    const bool adds_error = !log.device_error.empty() && !shows_device_error;
    if (log.groups.empty() && !adds_error) continue;
    Process& process =
        shown.contains(rank) && !adds_error
            ? processes[shown[rank]]
            : processes.emplace_back(Process{.origin = Origin::text, .rank = rank, .all_threads = false});
    for (ProcessGroup& group : log.groups) complete_group(rank, group);
    process.process_groups = std::move(log.groups);
    if (adds_error)
      process.threads.push_back(
          {.number = 1,
           .end = StackEnd::unavailable,
           .exception = Exception{FrameKind::native, Text("c10::Error"), log.device_error}});
  }
}

}  // namespace unknot::transcript
