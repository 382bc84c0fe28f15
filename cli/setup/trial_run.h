// Runs a program that may be broken, to see what it prints.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "core/base/result.h"

namespace unknot {

struct TrialRun {
  std::string output;  // The start of both its streams.
  bool ended = false;  // By itself, and in time.
};

// The first word is the program's path. It gets no input, and nothing that it starts outlives the call.
Result<TrialRun> trial_run(std::vector<std::string> words, std::chrono::duration<double> patience);

}  // namespace unknot
