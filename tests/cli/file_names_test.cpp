#include "cli/file_names.h"

#include <catch2/catch.hpp>

namespace unknot {
namespace {

std::vector<int> counted_in(const std::vector<std::string_view>& paths) { return counted_names(paths); }

TEST_CASE("numbers in names sort by their value") {
  CHECK(in_natural_order("rank2", "rank10"));
  CHECK_FALSE(in_natural_order("rank10", "rank2"));
  CHECK(in_natural_order("rank01", "rank1") != in_natural_order("rank1", "rank01"));
}

TEST_CASE("a file's name or its folder's gives the global rank") {
  CHECK(rank_in_name("node1-RANK-12.dump").value().rank == 12);
  CHECK(rank_in_name("node1-rank-12.dump").value().before == "node1-");
  CHECK(rank_in_name("logs/rank_03/stacks.txt").value().rank == 3);
  CHECK(rank_in_name("globalrank5.local_rank1.txt").value().rank == 5);
  for (const char* path : {"local_rank3.txt", "node-rank3.txt", "frank3.txt", "rank3/logs/a.txt", "rank.txt"})
    CHECK_FALSE(rank_in_name(path));
}

TEST_CASE("only names that count from zero are numbered") {
  CHECK(counted_in({"out.1.txt", "out.0.txt", "out.2.txt"}) == std::vector{1, 0, 2});
  CHECK(counted_in({"4242.txt", "4243.txt"}).empty());
  CHECK(counted_in({"0.txt", "1.log"}).empty());
  CHECK(counted_in({"0.txt"}).empty());
}

}  // namespace
}  // namespace unknot
