// Takes a snapshot through analysis and every page, and checks what holds for any report.
#pragma once

#include "core/snapshot/snapshot.h"

namespace unknot::fuzz {

// `variety` chooses among the options of the view.
void show_every_page(const Snapshot& snapshot, size_t variety);

}  // namespace unknot::fuzz
