// An NCCL process group, laid out by hand as its header has it. Gloo's are tested on the real thing.
#include "core/capture/process_groups.h"

#include <catch2/catch.hpp>

#include "tests/core/fake_memory.h"

namespace unknot {
namespace {

void put_object(FakeMemory& memory, Address object, Address tables, std::string_view type) {
  memory.put(object, tables + 8);
  memory.put(tables, tables + 16);
  memory.put(tables + 24, tables + 32);
  memory.put_bytes(tables + 32, std::string(type) + '\0');
}

void put_string(FakeMemory& memory, Address place, std::string_view text) {
  memory.put(place, place + 16);
  memory.put<uint64_t>(place + 8, text.size());
  memory.put_bytes(place + 16, text);
}

}  // namespace

TEST_CASE("an NCCL group gives its rank, name and counters, whichever way it counts references") {
  const Address group(0x10000);
  const Address block(0x20000);
  const Address rank = group + GENERATE(16, 24);
  FakeMemory memory;
  memory.put_zeroes(group, 1024);
  memory.put_zeroes(block, 256);
  put_object(memory, group, Address(0x30000), "N4c10d16ProcessGroupNCCLE");
  memory.put<uint64_t>(group + 16, 1);
  memory.put(rank, std::array<int32_t, 2>{3, 8});
  put_string(memory, rank + 16, "0");
  CHECK(read_process_group(memory, group) == ProcessGroup{Text("nccl"), Text("0"), 3, 8});

  memory.put(group + 800, std::array{block + 16, block});
  put_object(memory, block, Address(0x40000),
             "St23_Sp_counted_ptr_inplaceIN4c10d18ProcessGroupStatusESaIvELN9__gnu_cxx12_Lock_policyE2EE");
  memory.put(block + 16, std::array<int64_t, 3>{43, 41, 40});
  put_string(memory, block + 40, "_ALLGATHER_BASE");
  CHECK(read_process_group(memory, group) ==
        ProcessGroup{Text("nccl"), Text("0"), 3, 8, 43, 40, Text("all_gather")});
  CHECK_FALSE(read_process_group(memory, block));
}

}  // namespace unknot
