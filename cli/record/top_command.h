// `unknot top`: the page of `unknot record`, of the last seconds, again and again.
#pragma once

#include "cli/record/record_source.h"

namespace unknot {

// `source` must outlive the command.
Command top_command(RecordSource& source);

}  // namespace unknot
