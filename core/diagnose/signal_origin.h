// Where a signal first struck, and whether the program brought it on itself.
#pragma once

#include "core/reading/report.h"

namespace unknot {

// Whether a mistake in a program can cause it.
bool is_fatal(const Signal& signal);

// The frame that ran when the thread's signal came: the first past the handlers that only pass it on.
size_t interrupted_frame(const Report& report, ThreadRef ref);

// Whether the signal of the thread's process came from outside, as when someone wants a core of a hang.
bool signal_was_sent(const Report& report, ThreadRef ref);

// Why the program aborted, in its own words. Empty if unknown.
std::string_view abort_message(const Signal& signal);

}  // namespace unknot
