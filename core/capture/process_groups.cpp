#include "core/capture/process_groups.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "core/capture/frame_words.h"
#include "core/capture/limits.h"
#include "core/target/cxx_objects.h"

namespace unknot {
namespace {

// libstdc++'s containers.
struct Vector {
  Address begin, end, capacity;

  size_t words() const { return (end - begin) / word_bytes; }
};
struct DequePlace {
  Address item, first, last, node;

  bool is_valid() const {
    constexpr uint64_t node_bytes = 512;
    return last - first == node_bytes && first <= item && item < last;
  }
};
struct String {
  std::string text;  // Empty if it cannot be read.
  Address end;       // Of the object, whose size depends on the ABI.
};

// The members of ProcessGroupGloo from threads_ to workInProgress_.
struct GlooQueue {
  Vector threads;
  uint32_t stop;
  uint32_t collective_counter;
  Address map;
  uint64_t map_size;
  DequePlace front, back;
  Vector in_progress;

  bool is_valid() const {
    return front.is_valid() && back.is_valid() && threads.words() > 0 &&
           threads.words() <= limits::gloo_threads && in_progress.words() == threads.words();
  }
  uint64_t queued() const {
    const uint64_t nodes = (back.node - front.node) / word_bytes;
    return (nodes * (back.last - back.first) + (back.item - back.first) - (front.item - front.first)) /
           word_bytes;
  }
};

// The start of c10d::ProcessGroupStatus. A name for each of the three follows.
struct Status {
  int64_t enqueued, started, completed;
};

// Wheels up to 2.6 have libstdc++'s old ABI: a string is one pointer, and its length lies before the text.
String string_at(Memory& memory, Address place) {
  constexpr uint64_t longest = 128, longest_inside = 15;
  const Address characters = memory.follow(place);
  const uint64_t length = memory.read<uint64_t>(place + word_bytes).value_or(0);
  const auto text = [&](uint64_t count) {
    const std::string found = memory.read_c_string(characters, longest).value_or("");
    return found.size() == count ? found : "";
  };
  if (characters == place + 2 * word_bytes || (length > longest_inside && length <= longest))
    return {text(length), place + 4 * word_bytes};
  return {text(memory.read<uint64_t>(characters - 3 * word_bytes).value_or(0)), place + word_bytes};
}

// From gloo's "AsyncAllreduceWork" or NCCL's "_ALLGATHER_BASE" to the name that Python has for it.
Text collective_named_by(std::string name) {
  std::erase(name, '_');
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  constexpr auto known =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"allreduce", "all_reduce"},
                                                                    {"allgather", "all_gather"},
                                                                    {"reducescatter", "reduce_scatter"},
                                                                    {"alltoall", "all_to_all"},
                                                                    {"broadcast", "broadcast"},
                                                                    {"barrier", "barrier"},
                                                                    {"reduce", "reduce"},
                                                                    {"gather", "gather"},
                                                                    {"scatter", "scatter"},
                                                                    {"send", "send"},
                                                                    {"recv", "recv"}});
  for (const auto& [part, python_name] : known) {
    if (name.find(part) != std::string::npos) return Text(python_name);
  }
  return {};
}

// The rank and the size follow the reference counts, which take one word or two. In 2.0 an optional
// SequenceNum lies between. The name comes soon after.
bool read_identity(Memory& memory, Address object, ProcessGroup& group) {
  for (const Address place : {object + 2 * word_bytes, object + 3 * word_bytes, object + 11 * word_bytes}) {
    const auto numbers = memory.read<std::array<int32_t, 2>>(place).value_or(std::array<int32_t, 2>{});
    if (numbers[0] < 0 || numbers[0] >= numbers[1]) continue;
    group.rank = numbers[0];
    group.size = numbers[1];
    group.name = Text(string_at(memory, place + 2 * word_bytes).text);
    if (!std::ranges::all_of(group.name.view(), [](unsigned char c) { return std::isgraph(c) != 0; }))
      group.name = {};
    return true;
  }
  return false;
}

// Where the group keeps its shared_ptr to a status, if this release has one.
std::optional<Address> find_status_pointer(Memory& memory, Address from) {
  for (Address place = from; place - from < limits::process_group_bytes; place = place + word_bytes) {
    const Address block = memory.follow(place + word_bytes);
    if (memory.follow(place) == block + 2 * word_bytes &&
        dynamic_type_name(memory, block).find("4c10d18ProcessGroupStatus") != std::string::npos)
      return place;
  }
  return std::nullopt;
}

// Gloo tags each collective with the counter, so it is the one number that the ranks must agree on.
void read_gloo_counters(Memory& memory, Address object, ProcessGroup& group) {
  for (Address place = object; place - object < limits::process_group_bytes; place = place + word_bytes) {
    const auto queue = memory.read<GlooQueue>(place);
    if (!queue || !queue->is_valid()) continue;
    uint64_t outstanding = queue->queued();
    const auto name_of = [&](Address work) { return collective_named_by(dynamic_type_name(memory, work)); };
    Text under_way;
    for (size_t i = 0; i < queue->in_progress.words(); ++i) {
      const Address work = memory.follow(queue->in_progress.begin + i * word_bytes);
      if (!work) continue;
      ++outstanding;
      // Any thread may have the oldest. Ranks that keep step must come to the same name.
      const Text name = name_of(work);
      if (under_way.empty() || (!name.empty() && name.view() < under_way.view())) under_way = name;
    }
    group.enqueued = queue->collective_counter;
    group.completed = queue->collective_counter - std::min<uint64_t>(outstanding, queue->collective_counter);
    group.collective =
        under_way.empty() && queue->queued() > 0 ? name_of(memory.follow(queue->front.item)) : under_way;
    // seq_ and local_id_ come just before it.
    if (const auto status = find_status_pointer(memory, place))
      group.operations = memory.read<int64_t>(*status - 2 * word_bytes);
    return;
  }
}

// From 2.6 on, sends and receives have numbers of their own, which differ between ranks. A batch may be
// either.
bool is_numbered_as_collective(std::string_view name) {
  return !name.starts_with("SEND") && !name.starts_with("RECV") && name != "COALESCED";
}

void read_nccl_counters(Memory& memory, Address object, ProcessGroup& group) {
  const auto pointer = find_status_pointer(memory, object);
  const auto status = pointer ? memory.read<Status>(memory.follow(*pointer)) : std::nullopt;
  if (!status) return;
  const String last_enqueued = string_at(memory, memory.follow(*pointer) + sizeof(Status));
  const String last_completed = string_at(memory, string_at(memory, last_enqueued.end).end);
  // They start at -1, and the first collective is number 1.
  const int64_t enqueued = std::max<int64_t>(status->enqueued, 0);
  const int64_t completed = std::max<int64_t>(status->completed, 0);
  if (is_numbered_as_collective(last_enqueued.text)) {
    group.enqueued = enqueued;
    group.completed = is_numbered_as_collective(last_completed.text) ? completed : enqueued - 1;
    if (group.enqueued > group.completed) group.collective = collective_named_by(last_enqueued.text);
    return;
  }
  group.operations = static_cast<int64_t>(static_cast<uint64_t>(enqueued) + static_cast<uint64_t>(completed));
  if (enqueued <= completed && !is_numbered_as_collective(last_completed.text)) return;
  const Text name = collective_named_by(last_enqueued.text);
  group.collective = name.empty() ? Text("a batch of operations") : name;
}

bool is_group_loop(std::string_view symbol) {
  const auto has = [&](std::string_view part) { return symbol.find(part) != std::string_view::npos; };
  return (has("ProcessGroupGloo") && has("runLoop")) || (has("ProcessGroupNCCL") && has("atchdog"));
}

}  // namespace

std::optional<ProcessGroup> read_process_group(Memory& memory, Address object) {
  const std::string type = dynamic_type_name(memory, object);
  const bool is_gloo = type == "N4c10d16ProcessGroupGlooE";
  if (!is_gloo && type != "N4c10d16ProcessGroupNCCLE") return std::nullopt;
  ProcessGroup group{.backend = Text(is_gloo ? "gloo" : "nccl")};
  if (!read_identity(memory, object, group)) return std::nullopt;
  (is_gloo ? read_gloo_counters : read_nccl_counters)(memory, object, group);
  return group;
}

bool ProcessGroupFinder::add(Address object) {
  if (found_.contains(object)) return true;
  // From 2.8 on, NCCL's watchdog is an object of its own: a vtable, a thread, then its group.
  if (dynamic_type_name(memory_, object) == "N4c10d16ProcessGroupNCCL8WatchdogE")
    object = memory_.follow(object + 2 * word_bytes);
  const auto group = read_process_group(memory_, object);
  if (group) found_[object] = *group;
  return group.has_value();
}

void ProcessGroupFinder::look_at(const MergedThread& thread) {
  constexpr size_t start_up_frames = 8;
  const std::vector<NativeFrame>& frames = thread.native.frames;
  if (thread.thread == nullptr) return;
  for (size_t i = frames.size() - std::min(frames.size(), start_up_frames); i < frames.size(); ++i) {
    if (!is_group_loop(frames[i].symbol.view())) continue;
    // The registers come last, and are the likeliest.
    std::vector<uint64_t> words = frame_words(target_, memory_, thread.thread->native.tid, thread.native, i);
    if (std::any_of(words.rbegin(), words.rend(), [&](uint64_t value) { return add(Address(value)); }))
      return;
  }
}

std::vector<ProcessGroup> ProcessGroupFinder::groups() const {
  std::vector<ProcessGroup> groups;
  groups.reserve(found_.size());
  for (const auto& [address, group] : found_) groups.push_back(group);
  // The default group is called "0".
  std::ranges::stable_sort(
      groups, {}, [](const ProcessGroup& group) { return std::pair(-group.size, group.name.view()); });
  return groups;
}

}  // namespace unknot
