// How a report names ranks, and says where they are. The results still need `printable`.
#pragma once

#include <span>
#include <string>

#include "core/reading/job_reading.h"

namespace unknot {

// "rank 2", "ranks 0-1, 3-511", and past a few ranges "ranks 0, 2, 4 and 97 more".
std::string ranks_in_words(std::span<const int> ranks);
// " on node07" if the report has several hosts, or else empty.
std::string on_host(const Report& report, size_t process);
// "rank 2", "rank 2 on node07"
std::string rank_on_host(const Report& report, const RankReading& rank);
// "waits" or "wait", for these ranks as the subject.
std::string ranks_with_verb(std::span<const int> ranks, std::string_view one, std::string_view many);
// "all_reduce", "a collective"
std::string collective_words(const CollectiveWait& wait);
// "train (train.py:88)": the innermost frame of the user's own that led to the wait.
std::string call_site(const Report& report, const RankReading& rank);
// "in all_reduce under train (train.py:88)". Shorter if it is wider than `width`. The rank must have threads.
std::string rank_place(const Report& report, const RankReading& rank, size_t width = SIZE_MAX);

// The same for any rank, and after "stopped" if it is.
std::string rank_whereabouts(const Report& report, const RankReading& rank, size_t width = SIZE_MAX);
// "Job 8812: python train.py (7 of 8 ranks on 2 hosts, 14 workers, CPython 3.12.1)"
std::string job_title(const Report& report, size_t width);
// Why ranks were not seen and how to see them, or empty.
std::string unseen_ranks_words(const Report& report);

}  // namespace unknot
