// The sentences for a deadlock or an abandoned lock, made from its edges and assumptions.
#pragma once

#include <string>

#include "core/reading/report.h"

namespace unknot {

// Fills in the summary, the evidence and the remedy.
void put_into_words(const Report& report, Finding& finding);

std::string more_cycles_words(size_t count);

}  // namespace unknot
