// musl's locks and threads on x86-64, each told by its shape.
#pragma once

#include <optional>

#include "core/capture/locks/glibc_locks.h"

namespace unknot::musl {

// Nothing unless `descriptor` is one of musl's, which also tells that the process runs on musl.
std::optional<ThreadId> tid_in_descriptor(Memory& memory, Address descriptor);
// The descriptor of the thread that pthread_join would wait for on this word.
Address joined_descriptor(const FutexWait& futex);

// Only a recursive, error-checking, robust or priority-inheriting mutex records its owner.
std::optional<glibc::OwnedLock> mutex_at(Memory& memory, const FutexWait& futex);
std::optional<uint32_t> semaphore_value(Memory& memory, const FutexWait& futex);

}  // namespace unknot::musl
