// A place in the code. Frames at the same place differ at most in their variables.
#pragma once

#include "core/snapshot/stack.h"

namespace unknot {

struct FramePlace {
  explicit FramePlace(const Frame& frame)
      : function(frame.function),
        module(frame.module),
        file(frame.file),
        line(frame.line),
        offset(frame.function.empty() ? frame.module_offset.value_or(0) : 0) {}

  bool operator==(const FramePlace&) const = default;

  struct Hash {
    size_t operator()(const FramePlace& place) const {
      const size_t names = mix_hash(mix_hash(place.function.hash(), place.module.hash()), place.file.hash());
      return mix_hash(names, place.offset + static_cast<size_t>(place.line));
    }
  };

  Text function, module, file;
  int line;
  uint64_t offset;
};

}  // namespace unknot
