// A profile's stacks as flame graphs and other programs take them: of all threads, folded as the view asks.
#pragma once

#include "core/reading/profile_reading.h"
#include "core/reading/report.h"
#include "core/report/view.h"

namespace unknot {

struct FlameFrame {
  enum class Kind : uint8_t { native, python, user, wait };

  std::string name;  // Printable, as is the file.
  std::string file;
  int line = 0;
  Kind kind = Kind::native;

  auto operator<=>(const FlameFrame&) const = default;
};

struct FlameStack {
  size_t process = 0;  // Among those of the report's profile.
  const ProfileEntry* entry = nullptr;
  std::vector<size_t> frames;  // Outermost first. The last says what it waits for, if anything.
};

struct FlameStacks {
  std::vector<FlameFrame> frames;
  std::vector<FlameStack> stacks;
};

// Without lines, each function is one frame.
FlameStacks flame_stacks(const Report& report, const View& view, bool with_lines);

}  // namespace unknot
