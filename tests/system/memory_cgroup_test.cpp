#include "system/memory_cgroup.h"

#include <catch2/catch.hpp>

#include "tests/system/scratch_folder.h"

namespace unknot {

TEST_CASE("in cgroups 2, the nearest cgroup with the memory controller counts the OOM kills") {
  const ScratchFolder root;
  root.write("self/mountinfo", "30 1 0:26 / " + root.path() + "/groups rw shared:4 - cgroup2 cgroup2 rw\n");
  root.write("7/cgroup", "0::/job/step\n");
  CHECK(!memory_cgroup_of(ProcFiles(root.path()), 7));

  root.write("groups/job/memory.events", "max 9\noom 5\noom_kill 2\noom_group_kill 0\n");
  root.write("groups/job/memory.max", "max\n");
  const auto cgroup = memory_cgroup_of(ProcFiles(root.path()), 7);
  REQUIRE(cgroup);
  CHECK(cgroup->oom_kills == 2);
  CHECK(!cgroup->limit_bytes);
}

TEST_CASE("in cgroups 1, a container has its own cgroup mounted as the root") {
  const ScratchFolder root;
  root.write("self/mountinfo", "30 1 0:26 /docker/a1 /none rw - cgroup cgroup rw,cpu\n31 1 0:27 /docker/a1 " +
                                   root.path() + "/memory rw - cgroup cgroup rw,memory\n");
  root.write("7/cgroup", "5:cpu:/docker/a1\n4:memory:/docker/a1\n0::/\n");
  root.write("memory/memory.oom_control", "oom_kill_disable 0\nunder_oom 0\noom_kill 1\n");
  root.write("memory/memory.limit_in_bytes", "4096\n");
  const auto cgroup = memory_cgroup_of(ProcFiles(root.path()), 7);
  REQUIRE(cgroup);
  CHECK(cgroup->oom_kills == 1);
  CHECK(cgroup->limit_bytes == 4096);
}

}  // namespace unknot
