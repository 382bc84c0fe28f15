// Who waits for whom in a finding, as boxes and arrows.
#pragma once

#include <string>
#include <vector>

#include "core/report/html/sections.h"

namespace unknot::html {

struct Box {
  enum class Tone : uint8_t { waiting, fault, absent };

  Tone tone = Tone::fault;
  std::string title;
  std::string place;
  std::string link;
  std::string arrow;  // The words on the arrow to the next box.
};

struct Picture {
  std::vector<Box> boxes;  // None if the finding is not about waiting.
  bool cycle = false;      // The last box waits for the first.
};

Picture picture_of(const Content& content, const Finding& finding);

// As SVG.
void draw(const Picture& picture, Markup& out);

}  // namespace unknot::html
