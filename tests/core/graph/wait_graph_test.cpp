#include "core/graph/wait_graph.h"

#include <catch2/catch.hpp>

namespace unknot {
namespace {

using Ids = std::vector<ActorId>;

struct Waits {
  bool needs_all;
  Ids others;
};

WaitGraph graph_of(const std::vector<Waits>& actors) {
  WaitGraph graph;
  for (const auto& [needs_all, others] : actors) {
    const ActorId id = graph.add(Actor{.kind = ActorKind::task, .needs_all = needs_all});
    for (const ActorId other : others) graph.add(WaitEdge{id, other});
  }
  graph.solve();
  return graph;
}

constexpr bool all = true, any = false;

TEST_CASE("a task is stuck behind a pool only once all its workers are") {
  // The task, its loop's thread, the pool, and two workers.
  CHECK(graph_of({{all, {1, 2}}, {}, {any, {3, 4}}, {all, {0}}, {}}).knots().empty());
  const WaitGraph graph = graph_of({{all, {1, 2}}, {}, {any, {3, 4}}, {all, {0}}, {all, {0}}});
  REQUIRE(graph.knots().size() == 1);
  CHECK_THAT(graph.knots()[0].members, Catch::UnorderedEquals(Ids{0, 2, 3, 4}));
  CHECK_FALSE(graph.is_stuck(1));
}

TEST_CASE("an edge that does not bind frees who needs any, but not who needs all") {
  const bool needs_all = GENERATE(true, false);
  WaitGraph graph = graph_of({{needs_all, {1}}, {any, {0}}, {any, {1}}});
  graph.add(WaitEdge{.from = 0, .to = 2, .binds = false});
  graph.solve();
  CHECK(graph.is_stuck(0) == needs_all);
}

TEST_CASE("the smallest knot keeps one cause for who needs all, and each for who needs any") {
  const WaitGraph graph = graph_of({{any, {1}}, {all, {2, 3, 0}}, {all, {0}}, {all, {0}}});
  CHECK(graph.smallest_knot(graph.knots().at(0), 0) == Ids{0, 1});
  const WaitGraph other = graph_of({{any, {1, 2}}, {all, {3, 0}}, {all, {0}}, {all, {0}}});
  CHECK(other.smallest_knot(other.knots().at(0), 0) == Ids{0, 1, 2});
}

TEST_CASE("chains end at those that are not followed") {
  const WaitGraph graph = graph_of({{all, {1, 2}}, {all, {3}}, {all, {4}}, {}, {}});
  CHECK(graph.awaited_by(Ids{0}, [](ActorId id) { return id != 2; }) == Ids{1, 2, 3});
  const std::vector<WaitEdge> way = graph.shortest_way(0, 4);
  REQUIRE(way.size() == 2);
  CHECK(way[1].from == 2);
  CHECK(graph.shortest_way(3, 0).empty());
}

}  // namespace
}  // namespace unknot
