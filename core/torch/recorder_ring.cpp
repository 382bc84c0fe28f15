// In every release an entry has its group, its numbers and op_id_, then its title, its traceback and two
// events, and later its sizes. So the title is found by its text, and the rest from there.
#include "core/torch/recorder_ring.h"

#include <algorithm>
#include <array>

#include "core/target/cxx_containers.h"
#include "core/torch/limits.h"

namespace unknot {
namespace {

// A static variable of FlightRecorder::get(), which has been renamed twice.
std::vector<std::string_view> recorder_symbols(BackendKind kind) {
  if (kind == BackendKind::gloo) return {"_ZZN4c10d14FlightRecorderIN3c105EventEE3getEvE8instance"};
  return {"_ZZN4c10d14FlightRecorderIN2at4cuda9CUDAEventEE3getEvE8instance",
          "_ZZN4c10d14FlightRecorder3getEvE8instance", "_ZZN4c10d15NCCLTraceBuffer3getEvE8instance"};
}

struct RingMembers {
  CxxVector entries;
  uint64_t max_entries;
  uint64_t next;
  uint64_t id;
};

// c10::SmallVector<int64_t, 4>.
struct SmallVector {
  Address begin;
  uint32_t size;
  uint32_t capacity;
  std::array<int64_t, 4> inside;
};

}  // namespace

std::optional<RecorderRing> RecorderRing::of(Target& target, Memory& memory, const Backend& backend) {
  for (const std::string_view name : recorder_symbols(backend.kind)) {
    const auto symbol = target.find_symbol_beside(name, memory.follow(backend.object));
    if (!symbol) continue;
    RecorderRing ring(memory);
    return ring.open(memory.follow(symbol->address), backend.group.backend.str() + ":") ? std::optional(ring)
                                                                                        : std::nullopt;
  }
  return std::nullopt;
}

bool RecorderRing::open(Address recorder, std::string_view title_start) {
  constexpr uint64_t largest_entry = 4096;
  // Two flags and a mutex come first, whose size depends on the processor.
  for (const uint64_t offset : {48, 56}) {
    const auto ring = memory_->read<RingMembers>(recorder + offset);
    const uint64_t count = ring ? std::min(ring->id, ring->max_entries) : 0;
    if (count == 0 || ring->entries.bytes() % count != 0 || ring->entries.bytes() / count > largest_entry)
      continue;
    first_ = ring->entries.begin;
    count_ = count;
    size_ = std::min<size_t>(count, limits::recorded_entries);
    next_ = ring->next % count;
    entry_bytes_ = ring->entries.bytes() / count;
    for (title_offset_ = 3 * word_bytes; title_offset_ < entry_bytes_; title_offset_ += word_bytes) {
      if (string_at(*memory_, first_ + title_offset_).text.starts_with(title_start)) return true;
    }
  }
  return false;
}

RingEntry RecorderRing::operator[](size_t age) const {
  const Address entry = first_ + (next_ + count_ - 1 - age) % count_ * entry_bytes_;
  const Address place = entry + title_offset_;
  CxxString title = string_at(*memory_, place);
  return {.address = entry,
          .title = std::move(title.text),
          .collectives = memory_->read<int64_t>(place - 3 * word_bytes).value_or(0),
          .transfers = memory_->read<int64_t>(place - 2 * word_bytes).value_or(0),
          .traceback = memory_->follow(title.end),
          .end_event = memory_->follow(title.end + 3 * word_bytes)};
}

// torch::CapturedTraceback starts with a vtable and its Python frames.
std::vector<RecordedCall> RecorderRing::python_calls(const RingEntry& entry) const {
  const CxxVector frames = memory_->read<CxxVector>(entry.traceback + word_bytes).value_or(CxxVector());
  std::vector<RecordedCall> calls(std::min(frames.bytes() / sizeof(RecordedCall), limits::frames_per_work));
  if (!memory_->read_exactly(frames.begin, std::as_writable_bytes(std::span(calls)))) return {};
  return calls;
}

bool RecorderRing::is_retired(const RingEntry& entry) const {
  return memory_->read<uint8_t>(entry.address + entry_bytes_ - word_bytes) != 0;
}

// The second part of a std::tuple lies before the first, so the name is just before the three numbers.
std::string RecorderRing::group_name(const RingEntry& entry) const {
  const Address title = entry.address + title_offset_;
  const uint64_t string_bytes = string_at(*memory_, title).end - title;
  return string_at(*memory_, title - 3 * word_bytes - string_bytes).text;
}

// The numbers of dimensions of the inputs, their types, the same two for the outputs, and all the sizes.
std::optional<int64_t> RecorderRing::input_elements(const RingEntry& entry) const {
  constexpr uint64_t side_bytes = sizeof(SmallVector) + sizeof(CxxVector);
  constexpr int64_t most_dimensions = 64;
  const auto is_inside = [&](Address place) { return memory_->follow(place) == place + 2 * word_bytes; };
  const Address end = entry.address + entry_bytes_;
  Address place = string_at(*memory_, entry.address + title_offset_).end;
  while (place < end && !(is_inside(place) && is_inside(place + side_bytes))) place = place + word_bytes;
  const auto inputs = memory_->read<SmallVector>(place);
  if (place >= end || !inputs || inputs->size != 1 || inputs->inside[0] > most_dimensions)
    return std::nullopt;
  const Address sizes = memory_->follow(place + 2 * side_bytes);
  uint64_t elements = 1;  // Unsigned, because damage can make it wrap.
  for (int64_t i = 0; i < inputs->inside[0]; ++i)
    elements *= memory_->read<uint64_t>(sizes + static_cast<uint64_t>(i) * word_bytes).value_or(0);
  return static_cast<int64_t>(elements);
}

}  // namespace unknot
