// Members come and go with each release, but these keep their order: the base class with the kind of work,
// the two events, the communicator, the timeout, the time of issue, the number, some flags, and the sizes.
#include "core/torch/nccl_work.h"

#include <array>

#include "core/target/cxx_containers.h"
#include "core/target/cxx_objects.h"

namespace unknot {
namespace {

// c10d::Work, from completed_ on.
struct WorkBase {
  uint64_t completed;
  Address exception;
  int32_t rank;
  uint8_t kind;
};

// WorkNCCL, from workStartTime_ on.
struct IssueFacts {
  uint64_t nanoseconds;
  int64_t number;
  uint8_t is_point_to_point;  // From 2.6 on. Before, a flag that is set only when debugging.
  int64_t input_elements;
  int64_t output_elements;
};

// By c10d::OpType.
constexpr auto work_kind_names = std::to_array<std::string_view>(
    {"broadcast", "all_reduce", "all_reduce", "reduce", "all_gather", "all_gather", "all_gather", "gather",
     "scatter", "reduce_scatter", "all_to_all", "all_to_all", "send", "recv", "recv", "barrier",
     "reduce_scatter", "coalesced", "all_reduce"});

constexpr uint64_t nanoseconds_per_second = 1'000'000'000;

struct CommunicatorMember {
  Address communicator;
  Address end_event;
  Address end;
};

std::optional<CommunicatorMember> find_communicator(Memory& memory, Address from) {
  constexpr uint64_t searched_words = 32;
  constexpr std::string_view type = "4c10d8NCCLComm";
  for (Address place = from; place - from < searched_words * word_bytes; place = place + word_bytes) {
    const Address first = memory.follow(place);
    if (is_shared_pointer_to(memory, place, type))
      return {{first, memory.follow(place - 2 * word_bytes), place + 2 * word_bytes}};
    // Up to 2.2 it is a vector, with one for each device.
    if (memory.follow(place + word_bytes) == first + 2 * word_bytes &&
        is_shared_pointer_to(memory, first, type))
      return {{memory.follow(first), {}, place + 3 * word_bytes}};
  }
  return std::nullopt;
}

struct TimeMembers {
  uint64_t timeout_milliseconds;
  Address issue;
};

// A time is large and no pointer. From 2.5 on an extension of the timeout, which is mostly zero, lies before.
std::optional<TimeMembers> find_times(Memory& memory, Address from) {
  const auto words = memory.read<std::array<uint64_t, 10>>(from);
  const auto is_time = [&](uint64_t word) {
    return word >= nanoseconds_per_second && !memory.read<char>(Address(word));
  };
  const auto is_timeout = [](uint64_t word) { return word > 0 && word < 100 * nanoseconds_per_second; };
  // The first word holds flags or a tensor.
  for (size_t i = 2; words && i < words->size(); ++i) {
    const uint64_t timeout = (*words)[i - 1] == 0 ? (*words)[i - 2] : (*words)[i - 1];
    if (is_timeout(timeout) && is_time((*words)[i])) return {{timeout, from + i * word_bytes}};
  }
  return std::nullopt;
}

}  // namespace

bool is_nccl_work(Memory& memory, Address object) {
  return dynamic_type_name(memory, object) == "N4c10d16ProcessGroupNCCL8WorkNCCLE";
}

std::optional<NcclWork> read_nccl_work(Memory& memory, Address object, const Backend& backend,
                                       const WorkContext& context) {
  // A mutex and a condition variable.
  const uint64_t locks_bytes = context.architecture == Architecture::aarch64 ? 96 : 88;
  const Address base_place = object + backend.header_bytes + locks_bytes;
  const auto base = memory.read<WorkBase>(base_place);
  const auto communicator = find_communicator(memory, base_place + sizeof(WorkBase));
  const auto times = communicator ? find_times(memory, communicator->end) : std::nullopt;
  const auto facts = times ? memory.read<IssueFacts>(times->issue) : std::nullopt;
  if (!base || !facts || facts->number < 0 || facts->number == INT64_MAX) return std::nullopt;

  Work work{.name = base->kind < work_kind_names.size() ? Text(work_kind_names[base->kind]) : Text(),
            .number = facts->number,
            .order = static_cast<int64_t>(facts->nanoseconds)};
  // Up to 2.5 a batch does not say what it holds. One of collectives mostly has sizes.
  const bool is_batch = work.name == "coalesced";
  work.point_to_point = work.name == "send" || work.name == "recv" ||
                        (is_batch && (facts->is_point_to_point == 1 || facts->input_elements < 0));
  // Those that were never set are -1 or 0.
  if (facts->input_elements > 0) work.input_elements = facts->input_elements;
  if (facts->output_elements > 0) work.output_elements = facts->output_elements;
  const double issued = static_cast<double>(facts->nanoseconds) / nanoseconds_per_second;
  // A container may have a clock of its own.
  if (context.monotonic_seconds >= issued) work.age = *context.monotonic_seconds - issued;
  const double timeout = static_cast<double>(times->timeout_milliseconds) / 1000;
  if (base->exception && work.age.value_or(timeout) >= timeout) work.state = WorkState::timed_out;
  return NcclWork{std::move(work), communicator->communicator, communicator->end_event};
}

}  // namespace unknot
