// How a report names processes and threads, and says what they do. The results still need `printable`.
#pragma once

#include <span>
#include <string>

#include "core/reading/report.h"

namespace unknot {

// "TITLE: COMMAND (FACTS)", with the command cut to fit.
std::string titled(std::string title, std::string_view command, std::string_view facts, size_t width);
// "Process 4242: python train.py (CPython 3.12.1, 41 threads)". A long command is cut to fit `width`.
std::string process_title(const Process& process, size_t width);
// "SIGSEGV at address 0x20 in thread 3"
std::string signal_words(const Signal& signal);
// Its type, if that is known.
std::string exception_name(const Exception& exception);

// "4261-4284", or "in ranks 0-7" for threads of several processes.
std::string thread_ids(const Report& report, std::span<const ThreadRef> threads);
// "Thread 4242 "MainThread"", "24 threads (4261-4284)"
std::string threads_title(const Report& report, std::span<const ThreadRef> threads);
// "thread 4242 "MainThread"", for the middle of a sentence.
std::string thread_phrase(const Report& report, ThreadRef ref);

// "holds the GIL, collects garbage". It stands above each stack and in each line of `unknot threads`.
std::string thread_activity(const Report& report, ThreadRef ref);
// "running", "sleeping", or empty if the kernel's view is unknown.
std::string_view kernel_state_words(const Report& report, ThreadRef ref);
// "pthread_mutex_lock under Checkpoint.save (train.py:88)", in fewer words if it is wider than `width`.
std::string thread_whereabouts(const Report& report, ThreadRef ref, size_t width = SIZE_MAX);

}  // namespace unknot
