// Finds a trace that was first run together and then wrapped like prose, and has unwrap.h join it.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/transcript/prefix.h"

namespace unknot::transcript {

// Such a text breaks anywhere, so its lines mean nothing alone. All other lines pass through as they are.
class Reflow {
 public:
  using Sink = std::function<void(std::string_view line, size_t number)>;

  explicit Reflow(Sink sink) : sink_(std::move(sink)) {}

  void add(std::string_view line, size_t number);
  void end_paragraph();

 private:
  struct Held {
    std::string line;
    size_t number = 0;
    size_t prefix_length = 0;

    std::string_view body() const { return std::string_view(line).substr(prefix_length); }
  };

  bool goes_on(std::string_view line, size_t number);
  void hold(std::string_view line, size_t number, size_t prefix_length);
  bool frames_run_on() const;
  std::string joined() const;

  Sink sink_;
  std::vector<Held> paragraph_;  // From a line where a frame starts, for as long as the lines are full.
  Prefix prefix_;                // That of its first line.
  size_t width_ = 0;
};

}  // namespace unknot::transcript
