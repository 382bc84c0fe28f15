// A job's faults where each group's unfinished works are known: from memory, dumps or a watchdog's lines.
#pragma once

#include <optional>
#include <vector>

#include "core/diagnose/job/standstill.h"

namespace unknot {

// These need the report's graph.
std::vector<Finding> find_work_faults(const Report& report, const Standstill& standstill);
// Different calls that gloo's Flight Recorder has seen, where the threads do not show them.
std::optional<Finding> find_recorded_mismatch(const Report& report, const Standstill& standstill);
// Where no fault is found. Nothing if the works add nothing to the threads, or to the findings so far.
std::optional<Finding> describe_works(const Report& report, const Standstill& standstill);

// Each rank's watchdog throws for the same timeout, which the job's finding has explained.
void drop_watchdog_echoes(Report& report);

}  // namespace unknot
