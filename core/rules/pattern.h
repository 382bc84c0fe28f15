// Patterns that pick out frames and stacks. Every kind of rule is made of them.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/snapshot/stack.h"

namespace unknot {

// '*' stands for any text and '?' for one byte. Brackets stand for themselves, since C++ names have them.
bool glob_matches(std::string_view glob, std::string_view text);

// Alternatives. An empty list asks for nothing, and so matches anything.
using Globs = std::vector<std::string>;

bool matches(const Globs& globs, std::string_view text);

// Every list must match.
struct FramePattern {
  Globs function;  // These three match native frames only.
  Globs symbol;
  Globs module;
  Globs python;  // A Python frame's name or qualified name.
  Globs file;

  bool matches(const Frame& frame) const;
};

bool any_matches(std::span<const FramePattern> patterns, const Frame& frame);

struct StackPattern {
  Globs thread;                     // The thread's name.
  std::vector<FramePattern> has;    // Each matches some frame.
  std::vector<FramePattern> lacks;  // None matches any frame.
  std::vector<FramePattern> only;   // If given, each frame that does the thread's own work matches one.
  std::vector<FramePattern> calls;  // They match Python frames that follow each other, from the inside out.

  // Leaves `thread` to the caller, so that the answer holds for all threads with this stack.
  bool matches_frames(std::span<const Frame* const> all, std::span<const Frame* const> working) const;
};

}  // namespace unknot
