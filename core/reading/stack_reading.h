// What the rules say about one stack. It holds for every thread that has this stack.
#pragma once

#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "core/rules/rules.h"
#include "core/snapshot/stack.h"

namespace unknot {

// The name under which the built-in rules fold CPython's own frames.
inline constexpr std::string_view interpreter_glue = "interpreter";

struct FrameRole {
  Text glue;  // The name to fold it under. Empty for a frame that is shown.
  bool wrapper = false;
  bool keep = false;
  bool eval_loop = false;
  bool system = false;
  bool blocking = false;
  bool releases_gil = false;
  bool builtin = false;  // The interpreter's, and shown only because it called the system.
  bool user = false;     // Its source file is known, and is no installed package's.
  const Clue* clue = nullptr;
};

struct StackReading {
  std::vector<FrameRole> roles;         // One for each frame.
  std::optional<size_t> blocked_in;     // The blocking call that the stack ends in.
  std::vector<const PoolRule*> pools;   // Those whose frames match.
  const PoolRule* member_of = nullptr;  // The pool that the thread belongs to, idle or not.
  bool lacks_python_frames = false;     // It has an eval loop, but not the frames that this runs.
};

class StackReader {
 public:
  explicit StackReader(const Rules& rules) : rules_(rules) {}

  StackReading read(std::span<const Frame> frames, Text interpreter_module);

 private:
  struct FrameKey {
    FrameKind kind;
    Text function, long_name, module, file;

    bool operator==(const FrameKey&) const = default;
  };
  struct FrameKeyHash {
    size_t operator()(const FrameKey& key) const;
  };

  FrameRole role_of(const Frame& frame);

  const Rules& rules_;
  std::unordered_map<FrameKey, FrameRole, FrameKeyHash> known_;
};

}  // namespace unknot
