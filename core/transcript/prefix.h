// What quoting, loggers and launchers put before each line, and which process it names.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/base/address.h"

namespace unknot::transcript {

// Lines with equal writers come from one process.
struct Writer {
  std::optional<int> rank;
  std::optional<ProcessId> pid;
  std::string host;  // Or the container, or the pod.

  auto operator<=>(const Writer&) const = default;
};

struct Prefix {
  size_t length = 0;
  size_t marks = 0;  // Of quoting or comments, such as "> " and " * ".
  Writer writer;
};

// `most_marks` keeps the "> >" with which the rest of a wrapped C++ name may start.
Prefix read_prefix(std::string_view line, size_t most_marks = std::string_view::npos);

// The shape, for skip_shape, of a prefix that read_prefix does not know; empty if `text` is hardly one.
std::string prefix_shape(std::string_view text);

}  // namespace unknot::transcript
