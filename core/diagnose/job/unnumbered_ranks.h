// `straggler` among pasted stacks of one program, where the text does not say which process has which rank.
#pragma once

#include <vector>

#include "core/reading/report.h"

namespace unknot {

std::vector<Finding> find_unnumbered_straggler(const Report& report);

}  // namespace unknot
