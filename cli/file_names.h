// What the names of a job's files tell: their order, and whose each one is.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace unknot {

// "rank2" comes before "rank10".
bool in_natural_order(std::string_view left, std::string_view right);

struct NamedRank {
  int rank = 0;
  std::string_view before;  // The part of the path that precedes it, which may name a host.
};

// Of "rank3.txt", "node1-rank-12.dump" or "rank_03/stacks.txt", but not of "local_rank3.txt".
std::optional<NamedRank> rank_in_name(std::string_view path);

// PyTorch ends a dump's name with its rank: "trace_12", which may have become "trace_12.json.gz".
std::optional<int> rank_of_dump(std::string_view path);

// The numbers of names such as "0.txt", "1.txt", ..., which are equal but for a number that counts from 0.
// Empty for any other names: their numbers may be process ids, or times.
std::vector<int> counted_names(std::span<const std::string_view> paths);

}  // namespace unknot
