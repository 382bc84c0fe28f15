// `busy` and `blocked`: what each process is doing, when nothing is wrong with it that we can name.
#pragma once

#include "core/diagnose/clues.h"
#include "core/reading/report.h"

namespace unknot {

// Nothing if the report has a fault. Processes that do the same share a finding.
std::vector<Finding> find_activity(const Report& report);

// "waits for a lock, in save (train.py:88)", as the end of a sentence that starts with the thread.
std::string what_thread_does(const Report& report, ThreadRef ref);

// A rule may know why its library's wait tends not to end.
void take_remedy_of_wait(const Clues& clues, Finding& finding);

}  // namespace unknot
