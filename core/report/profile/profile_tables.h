// The tables of a profile, which the terminal and the page share. Each needs the report's `profile`.
#pragma once

#include "core/reading/profile_reading.h"
#include "core/reading/report.h"
#include "core/report/view.h"

namespace unknot {

struct ProfileTable {
  struct Row {
    std::vector<std::string> cells;
    bool is_marked = false;  // A slow rank, or a function of the user's.
  };

  std::vector<std::string> heads;
  std::vector<Row> rows;
};

std::string recording_title(const Report& report, size_t width);
// "10.0 s at 100 Hz; 99.8% of the samples were taken, and 2 torn ones dropped"
std::string recording_figures(const Report& report);

// Whether --rank and --thread let it through.
bool is_chosen(const Process& process, const View& view);
bool is_chosen(const ProfiledThread& thread, const View& view);

// Empty for a single process.
ProfileTable process_table(const Report& report, const View& view);
ProfileTable function_table(const Report& report, const View& view);
ProfileTable wait_table(const Report& report, const View& view);
// Of the threads that are not idle, the latest first. Empty without a history.
ProfileTable last_move_table(const Report& report);

}  // namespace unknot
