// From a report to what the user reads.
#pragma once

#include <iosfwd>

#include "core/base/result.h"
#include "core/reading/report.h"
#include "core/report/view.h"

namespace unknot {

// Writes text or JSON. Text leaves the snapshot's warnings out: they belong on standard error.
// Fails if the view asks for a thread or rank that is not there.
Result<void> render(const Report& report, const View& view, std::ostream& out);

}  // namespace unknot
