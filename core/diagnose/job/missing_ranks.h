// `missing-rank`: the world size says that there should be more.
#pragma once

#include <optional>

#include "core/diagnose/job/standstill.h"

namespace unknot {

std::optional<Finding> find_missing_ranks(const Report& report, const Standstill& standstill);

}  // namespace unknot
