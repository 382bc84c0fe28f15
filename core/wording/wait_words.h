// How a report says what a thread waits for. The results still need `printable`.
#pragma once

#include <string>

#include "core/reading/report.h"

namespace unknot {

// "the GIL", "mutex cache_lock", "a queue"
std::string awaited_words(const Wait& wait);
// ", from task "load"", ", from thread 12, a pool's worker"
std::string future_source_words(const Report& report, size_t process, const Future& future);

// "waits for mutex 0x55d0c8a1e040, held by thread 4260". Empty if it does not wait.
std::string wait_words(const Report& report, ThreadRef waiter);

}  // namespace unknot
