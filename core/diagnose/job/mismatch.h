// `collective-mismatch`: all ranks wait, but not for the same thing.
#pragma once

#include <optional>

#include "core/diagnose/job/standstill.h"

namespace unknot {

std::optional<Finding> find_mismatch(const Report& report, const Standstill& standstill);

}  // namespace unknot
