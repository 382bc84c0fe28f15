// The sentences that say who waits in an open work, and where its other members stand.
#pragma once

#include <string>

#include "core/reading/job_reading.h"

namespace unknot {

class OpenWorkWords {
 public:
  explicit OpenWorkWords(const Report& report) : job_(*report.job) {}

  // From indices into JobReading::ranks.
  std::vector<int> numbers(const auto& indices) const {
    std::vector<int> ranks;
    ranks.reserve(indices.size());
    for (const size_t index : indices) ranks.push_back(job_.ranks[index].rank);
    return ranks;
  }
  std::vector<int> issuers(const std::vector<OpenWork::Issued>& issued) const;

  // "barrier", if the rank's thread shows that this all_reduce is one.
  static std::string kind(const RankReading& rank, const Work& work);
  // "all_reduce (collective 9 of the default nccl group) under step (train.py:88)"
  static std::string place(const RankReading& rank, const ProcessGroup& group, const Work& work);
  // "ranks 0-2 wait in " and that.
  std::string waiters(const OpenWork& open) const;
  // The same as a sentence, with the work's size and age, and with the other members.
  std::string standings(const OpenWork& open) const;

 private:
  const JobReading& job_;
};

}  // namespace unknot
