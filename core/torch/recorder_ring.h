// The Flight Recorder's ring in a process's memory. Reading it needs neither the GIL nor a dump.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/target/target.h"
#include "core/torch/backend.h"

namespace unknot {

struct RingEntry {
  Address address;
  std::string title;  // "nccl:send 0->1"
  int64_t collectives = 0;
  int64_t transfers = 0;
  Address traceback;
  Address end_event;  // Null once the work has ended, and in the parts of a batch.
};

struct RecordedCall {
  Address code;
  int32_t offset = 0;  // In bytes.
};

class RecorderRing {
 public:
  // Each kind of backend has its own. Nothing if it is off, or the library has lost its symbols.
  static std::optional<RecorderRing> of(Target& target, Memory& memory, const Backend& backend);

  size_t size() const { return size_; }
  // The newest is 0.
  RingEntry operator[](size_t age) const;

  // Innermost first.
  std::vector<RecordedCall> python_calls(const RingEntry& entry) const;
  // These three are for the releases in which gloo records, from 2.8 on.
  bool is_retired(const RingEntry& entry) const;
  std::string group_name(const RingEntry& entry) const;
  std::optional<int64_t> input_elements(const RingEntry& entry) const;

 private:
  explicit RecorderRing(Memory& memory) : memory_(&memory) {}
  bool open(Address recorder, std::string_view title_start);

  Memory* memory_;
  Address first_;
  size_t count_ = 0;
  size_t size_ = 0;  // Of those that are read.
  size_t next_ = 0;
  uint64_t entry_bytes_ = 0;
  uint64_t title_offset_ = 0;
};

}  // namespace unknot
