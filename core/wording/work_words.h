// How a report names unfinished works. The results still need `printable`.
#pragma once

#include <string>

#include "core/reading/job_reading.h"

namespace unknot {

// "all_reduce", "send to rank 3"
std::string work_words(const Work& work);
// "collective 812 of nccl group 35, TENSOR_PARALLEL"
std::string work_position(const ProcessGroup& group, const Work& work);
// " under train (train.py:88)": the innermost frame outside PyTorch that issued it. Empty without frames.
std::string work_site(const Work& work);
// "in all_reduce (TENSOR_PARALLEL) under train (train.py:88)", or "has no unfinished work".
std::string queue_words(const RankReading& rank);

}  // namespace unknot
