#include "unwind/core_file/dumped_memory.h"

#include <algorithm>

namespace unknot {

DumpedMemory::DumpedMemory(FileBytes& file, std::vector<DumpedSegment> segments) : file_(file) {
  std::ranges::sort(segments, {}, [](const DumpedSegment& segment) { return segment.range.begin; });
  for (DumpedSegment& segment : segments) {
    const Address covered = segments_.empty() ? Address() : segments_.back().range.end;
    if (segment.range.end <= std::max(segment.range.begin, covered)) continue;
    if (segment.range.begin < covered) {
      const uint64_t overlap = covered - segment.range.begin;
      segment.range.begin = covered;
      segment.offset += overlap;
      segment.size -= std::min(segment.size, overlap);
    }
    segments_.push_back(segment);
  }
}

const DumpedSegment* DumpedMemory::segment_with(Address address) const {
  const auto found = std::ranges::upper_bound(segments_, address, {},
                                              [](const DumpedSegment& segment) { return segment.range.end; });
  const bool holds = found != segments_.end() && address - found->range.begin < found->size;
  return holds ? &*found : nullptr;
}

bool DumpedMemory::was_dumped(Address address) const { return segment_with(address) != nullptr; }

size_t DumpedMemory::read_some(Address address, std::span<std::byte> buffer) {
  const DumpedSegment* segment = segment_with(address);
  if (segment == nullptr) return 0;
  const uint64_t skipped = address - segment->range.begin;
  return file_.read_some(Address(segment->offset + skipped),
                         buffer.first(std::min(buffer.size(), segment->size - skipped)));
}

std::vector<AddressRange> DumpedMemory::writable_ranges(AddressRange within) const {
  std::vector<AddressRange> ranges;
  auto segment = std::ranges::upper_bound(segments_, within.begin, {},
                                          [](const DumpedSegment& each) { return each.range.end; });
  for (; segment != segments_.end() && segment->range.begin < within.end; ++segment) {
    const uint64_t size = std::min(segment->size, file_.size() - std::min(file_.size(), segment->offset));
    const AddressRange part{std::max(segment->range.begin, within.begin),
                            std::min(segment->range.begin + size, within.end)};
    if (!segment->writable || part.end <= part.begin) continue;
    if (!ranges.empty() && ranges.back().end == part.begin) {
      ranges.back().end = part.end;
    } else {
      ranges.push_back(part);
    }
  }
  return ranges;
}

}  // namespace unknot
