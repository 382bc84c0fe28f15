// Frames and stacks, the same for every source.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/base/text.h"

namespace unknot {

struct Variable {
  Text name;
  std::string value;

  bool operator==(const Variable&) const = default;
};

enum class FrameKind : uint8_t { native, python };

struct Frame {
  FrameKind kind = FrameKind::native;
  bool inlined = false;
  bool signal_trampoline = false;
  bool eval_loop = false;       // A native frame that runs the Python frames just before it.
  bool after_gap = false;       // Frames are missing between this one and the one before it.
  bool source_changed = false;  // The file is newer than the process, so `source` may be another line.
  int line = 0;                 // 0 if unknown.
  Text function;                // Python: the bare name. Native: `symbol`, shortened.
  Text qualname;                // Python only.
  Text symbol;                  // Native only: demangled, in full.
  Text module;                  // Native only: the file name, without its folder.
  Text file;
  Text source;                            // The text of that line, without its indentation.
  std::optional<uint64_t> module_offset;  // Tells nameless frames apart, and is equal across processes.
  std::vector<Variable> variables;        // Python: locals. Native: arguments.

  bool operator==(const Frame&) const = default;
};

inline bool is_python(const Frame& frame) { return frame.kind == FrameKind::python; }

// Why a thread's native frames end where they do.
enum class StackEnd : uint8_t {
  complete,
  broken,       // Unwinding failed, or the text was cut off.
  truncated,    // At our own limit.
  unavailable,  // There are none: the thread was not stopped, or the source has only Python frames.
};

// Frames from the innermost outwards. They never change, so copies share them.
class Stack {
 public:
  Stack() = default;
  explicit Stack(std::vector<Frame> frames)
      : frames_(std::make_shared<const std::vector<Frame>>(std::move(frames))) {}

  std::span<const Frame> frames() const { return frames_ ? std::span(*frames_) : std::span<const Frame>(); }
  // Equal for stacks that share their frames: a key under which to keep work done on one of them.
  const void* identity() const { return frames_.get(); }
  bool operator==(const Stack& other) const { return std::ranges::equal(frames(), other.frames()); }

 private:
  std::shared_ptr<const std::vector<Frame>> frames_;
};

// Gives equal stacks one copy.
class StackPool {
 public:
  Stack intern(std::vector<Frame> frames);

 private:
  std::unordered_multimap<size_t, Stack> stacks_;
};

}  // namespace unknot
