#include "core/snapshot/census.h"

#include <fmt/core.h>

#include "core/snapshot/limits.h"

namespace unknot {

bool Census::within_limits() const {
  return processes <= limits::written_processes && threads <= limits::written_threads &&
         frames <= limits::written_frames && records <= limits::written_records;
}

Error Census::excess() const {
  const auto more_than = [](size_t limit, std::string_view things) {
    return Error{fmt::format("more than {} {}, which is the limit for one file", limit, things),
                 "Give only a part of it, such as the last dump or some of the ranks."};
  };
  if (processes > limits::written_processes) return more_than(limits::written_processes, "processes");
  if (threads > limits::written_threads) return more_than(limits::written_threads, "threads");
  if (frames > limits::written_frames) return more_than(limits::written_frames, "frames");
  return more_than(limits::written_records, "list items");
}

}  // namespace unknot
