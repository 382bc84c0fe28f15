// A profile in the formats of other programs.
#pragma once

#include <iosfwd>

#include "core/reading/report.h"
#include "core/report/view.h"

namespace unknot {

// A line for each stack, with its samples, as flamegraph.pl and inferno read it.
void write_collapsed(const Report& report, const View& view, std::ostream& out);
// One of its profiles for each thread.
void write_speedscope(const Report& report, const View& view, std::ostream& out);
// With both wall and CPU time, and the rank, process and thread as tags. It is not compressed.
void write_pprof(const Report& report, const View& view, std::ostream& out);

}  // namespace unknot
