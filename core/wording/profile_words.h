// How a report names the parts of a profile. The results still need `printable`.
#pragma once

#include <string>

#include "core/reading/profile_reading.h"

namespace unknot {

// "62%", "0.4%"
std::string percent(double part, double whole);
// "train.py:88", or the module.
std::string profiled_location(const ProfiledFrame& frame);
// "step (train.py:88)"
std::string profiled_place(const ProfiledFrame& frame);
// "the GIL", "Lock cache_lock", "all_reduce", "garbage collection". Empty while it computes.
std::string time_use_words(const ProfileEntry& entry);
// "rank 2", "process 4242", "worker 4250 of rank 2"
std::string profiled_process_words(const Process& process);
// "thread 4242 "MainThread""
std::string profiled_thread_words(const ProfiledProcess& process, ThreadId tid);

// One thing that threads wait for, or garbage collection.
struct WaitTime {
  std::string words;  // "the GIL, held by thread 7 "loader", in step (train.py:88)"
  TimeUse use = TimeUse::other_wait;
  double seconds = 0;
};

// The longest first. Of the active threads, and of any that waits for a lock.
std::vector<WaitTime> time_by_wait(std::span<const ProfiledProcess* const> processes);

}  // namespace unknot
