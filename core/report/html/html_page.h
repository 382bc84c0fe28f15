// A report as one page that needs no other file and no network.
#pragma once

#include <iosfwd>

#include "core/reading/report.h"
#include "core/report/selection.h"
#include "core/report/view.h"

namespace unknot {

// The same page for every command. It holds the snapshot's warnings too.
void write_html(const Report& report, const Selection& selection, const View& view, std::ostream& out);

}  // namespace unknot
