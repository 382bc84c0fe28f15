// The cells of the grid of ranks. In a large job one stands for many, but a rank at fault keeps its own.
#pragma once

#include <string>
#include <vector>

#include "core/reading/job_reading.h"

namespace unknot::html {

struct RankCell {
  enum class Kind : uint8_t {
    read,
    mixed,    // Of several classes.
    missing,  // A finding says so.
    unread,   // Its host was not asked, or did not answer.
  };

  Kind kind = Kind::read;
  int64_t first = 0;
  int64_t last = 0;
  size_t rank_class = 0;
  bool at_fault = false;
  Text host;                             // Empty unless all are on one.
  const RankReading* reading = nullptr;  // Of the first.
};

// By rank. Needs a job.
std::vector<RankCell> rank_cells(const Report& report);

// "waits in all_reduce", "stopped", or what its lead thread does.
std::string rank_activity(const Report& report, const RankReading& rank);

}  // namespace unknot::html
