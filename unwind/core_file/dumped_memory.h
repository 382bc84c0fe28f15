// The memory that a core file holds. It is read where it is needed, so a core's size costs nothing.
#pragma once

#include <vector>

#include "unwind/core_file/core_contents.h"

namespace unknot {

class DumpedMemory final : public Memory {
 public:
  DumpedMemory(FileBytes& file, std::vector<DumpedSegment> segments);

  size_t read_some(Address address, std::span<std::byte> buffer) override;

  // By address, and without overlaps.
  const std::vector<DumpedSegment>& segments() const { return segments_; }
  // Whether it was written into the core, even if the file has since been cut short.
  bool was_dumped(Address address) const;
  // The writable memory that can be read, with neighbouring segments joined.
  std::vector<AddressRange> writable_ranges(AddressRange within) const;

 private:
  const DumpedSegment* segment_with(Address address) const;

  FileBytes& file_;
  std::vector<DumpedSegment> segments_;
};

}  // namespace unknot
