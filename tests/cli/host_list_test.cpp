#include "cli/remote/host_list.h"

#include <catch2/catch.hpp>

namespace unknot {
namespace {

using Hosts = std::vector<std::string>;

TEST_CASE("a host list expands in its order, with each name once") {
  CHECK(expand_hosts("node[08-10],gpu7 node09").value() == Hosts{"node08", "node09", "node10", "gpu7"});
  CHECK(expand_hosts("r[1-2]n[1,3]").value() == Hosts{"r1n1", "r1n3", "r2n1", "r2n3"});
  CHECK(expand_hosts("root@[fe80::1]\r\n").value() == Hosts{"root@fe80::1"});
}

TEST_CASE("a bad host list is wrong usage") {
  const std::string list =
      GENERATE("", "node[1-", "node[]", "node[3-1]", "-node", "me@-node", "a;b", "n[0-999999999]");
  CAPTURE(list);
  const auto hosts = expand_hosts(list);
  REQUIRE_FALSE(hosts);
  CHECK(hosts.error().wrong_usage);
}

TEST_CASE("names fold into the list that they came from") {
  const std::string list = GENERATE("gpu7,login,node[01-64,70]", "n[8-11].lab", "n[1,01]");
  CHECK(host_ranges(expand_hosts(list).value()) == list);
}

}  // namespace
}  // namespace unknot
