// Threads that are proven to do nothing but loop, sleep and log, so that they end nobody's wait.
#pragma once

#include "core/reading/report.h"

namespace unknot {

// Whether the rules say of every call that it acts on nothing.
bool calls_are_inert(const CodeActions& actions, const Rules& rules);

// A step of `analyse`: sets ThreadReading::heartbeat.
void find_heartbeats(Report& report, const Rules& rules);

}  // namespace unknot
