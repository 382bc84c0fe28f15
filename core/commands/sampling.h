// Looking at live targets several times, all of them in each round, to tell stuck from slow.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include "core/base/result.h"
#include "core/rules/rules.h"
#include "core/snapshot/snapshot.h"

namespace unknot {

struct SamplingPlan {
  std::optional<int>
      samples;  // Missing: several, unless one proves a fault, and more while a job stands still.
  std::optional<double> interval;  // Seconds from the start of one round to that of the next.
};

struct SampledTarget {
  Snapshot first;
  std::function<Result<Snapshot>()> look_again;  // Empty for a target that cannot change.
};

Result<void> check_plan(const SamplingPlan& plan);
// How long the waits between the rounds can take in all.
double longest_seconds(const SamplingPlan& plan);

// One snapshot of all the targets, whose processes have the later looks as their `samples`. If a later round
// proves a fault, that round is the result.
Snapshot take_samples(std::vector<SampledTarget> targets, const SamplingPlan& plan, const Rules& rules);
// The same by the built-in rules.
Snapshot take_samples(std::vector<SampledTarget> targets, const SamplingPlan& plan);

}  // namespace unknot
