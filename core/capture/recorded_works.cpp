#include "core/capture/recorded_works.h"

#include <algorithm>

#include "core/base/scan.h"
#include "core/torch/limits.h"
#include "core/torch/work_kinds.h"

namespace unknot {

RecordedWorks::RecordedWorks(Target& target, const ProcessCopy& copy, FrameResolver& resolver)
    : target_(target), memory_(*copy.memory), resolver_(resolver) {
  if (copy.runtime) codes_.emplace(objects_.emplace(memory_, copy.runtime->layout));
}

const RecorderRing* RecordedWorks::ring_of(const Backend& backend) {
  const auto [ring, is_new] = rings_.try_emplace(backend.kind);
  if (is_new) ring->second = RecorderRing::of(target_, memory_, backend);
  return ring->second ? &*ring->second : nullptr;
}

Stack RecordedWorks::stack_of(const RecorderRing& ring, const RingEntry& entry) {
  std::vector<Frame> frames;
  for (const RecordedCall& call : codes_ ? ring.python_calls(entry) : std::vector<RecordedCall>()) {
    if (auto code = codes_->read(call.code))
      frames.push_back(
          resolver_.resolve(python::PythonFrame{.code = std::move(code), .offset = call.offset}));
  }
  return stacks_.intern(std::move(frames));
}

void RecordedWorks::add_to(NcclGroup& read, const Backend& backend) {
  const RecorderRing* ring = read.end_events.empty() ? nullptr : ring_of(backend);
  if (ring == nullptr) return;
  std::unordered_map<Address, std::optional<size_t>> ages;  // By end event.
  for (const Address event : read.end_events) ages.try_emplace(event);
  for (size_t age = 0, found = 0; age < ring->size() && found < ages.size(); ++age) {
    const Address event = (*ring)[age].end_event;
    if (!event || !ages.contains(event) || ages[event]) continue;
    ages[event] = age;
    ++found;
  }
  std::vector<Work> works;
  const auto add = [&](Work work, const RingEntry& entry) {
    const Text name = work_name(operation_in(entry.title));
    if (work.name == "coalesced" || name == "barrier") work.name = name;
    if (const auto peer = peer_in(entry.title)) work.peer = peer;
    work.stack = stack_of(*ring, entry);
    works.push_back(std::move(work));
  };
  for (size_t i = 0; i < read.end_events.size(); ++i) {
    const Work& work = (*read.group.works)[i];
    const auto age = ages[read.end_events[i]];
    if (!age) {
      works.push_back(work);
      continue;
    }
    // The parts of a batch come before the entry that closes it, and share its numbers.
    const RingEntry own = (*ring)[*age];
    const size_t before = works.size();
    for (size_t older = *age + 1; work.name == "coalesced" && older < ring->size(); ++older) {
      const RingEntry part = (*ring)[older];
      if (!peer_in(part.title) || part.collectives != own.collectives || part.transfers != own.transfers ||
          works.size() - before == limits::works_per_group)
        break;
      add(work, part);
    }
    if (works.size() == before) add(work, own);
  }
  read.group.works = std::move(works);
}

void RecordedWorks::add_to(ProcessGroup& gloo, const Backend& backend) {
  const RecorderRing* ring = gloo.enqueued > gloo.completed ? ring_of(backend) : nullptr;
  if (ring == nullptr) return;
  // The entries' own numbers also count sends and receives, so they are numbered by their place.
  std::vector<Work> works;
  int64_t number = *gloo.enqueued;
  for (size_t age = 0; age < ring->size() && std::ssize(works) < *gloo.enqueued - *gloo.completed; ++age) {
    const RingEntry entry = (*ring)[age];
    if (ring->group_name(entry) != gloo.name.view()) continue;
    if (!ring->is_retired(entry)) {
      works.push_back({.name = work_name(operation_in(entry.title)),
                       .number = number,
                       .input_elements = ring->input_elements(entry),
                       .stack = stack_of(*ring, entry)});
    }
    --number;
  }
  if (std::ssize(works) < *gloo.enqueued - *gloo.completed) return;
  std::ranges::reverse(works);
  works.resize(std::min(works.size(), limits::works_per_group));
  gloo.works = std::move(works);
}

}  // namespace unknot
