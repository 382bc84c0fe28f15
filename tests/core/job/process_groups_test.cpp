// NCCL process groups of several releases, laid out by hand. tests/job/test_nccl_layout.py checks the current
// layout against PyTorch's headers. Gloo's groups are tested on the real thing.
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

// As with _GLIBCXX_USE_CXX11_ABI=0: a pointer to text that follows its length, capacity and count of users.
void put_old_string(FakeMemory& memory, Address place, std::string_view text) {
  const Address block(place.value() << 8);
  memory.put_zeroes(block, 256);
  memory.put(block, std::array<uint64_t, 2>{text.size(), text.size()});
  memory.put_bytes(block + 24, text);
  memory.put(place, block + 24);
}

struct Operation {
  int64_t number;
  std::string_view name;
};

ProcessGroup group_after(Operation enqueued, Operation completed, bool old_strings) {
  const Address group(0x10000);
  const Address block(0x20000);
  const auto put = old_strings ? put_old_string : put_string;
  const uint64_t string_size = old_strings ? 8 : 32;
  FakeMemory memory;
  memory.put_zeroes(group, 1024);
  memory.put_zeroes(block, 512);
  put_object(memory, group, Address(0x30000), "N4c10d16ProcessGroupNCCLE");
  memory.put(group + 16, std::array<int32_t, 2>{3, 8});
  put(memory, group + 32, "12");
  put(memory, group + 32 + string_size, "mesh_tp");
  memory.put(group + 800, std::array{block + 16, block});
  put_object(memory, block, Address(0x40000), "St23_Sp_counted_ptr_inplaceIN4c10d18ProcessGroupStatusE");
  memory.put(block + 16, std::array<int64_t, 3>{enqueued.number, -1, completed.number});
  put(memory, block + 40, enqueued.name);
  put(memory, block + 40 + string_size, "");
  put(memory, block + 40 + 2 * string_size, completed.name);
  return read_process_group(memory, group).value_or(ProcessGroup());
}

}  // namespace

TEST_CASE("an NCCL group gives its rank, name and counters, whichever way it counts references") {
  const Address group(0x10000);
  const Address block(0x20000);
  const Address rank = group + GENERATE(16, 24, 88);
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

TEST_CASE("the numbers of NCCL's sends and receives are not taken for those of collectives") {
  const bool old_strings = GENERATE(false, true);
  const auto expected = [](std::optional<int64_t> enqueued, std::optional<int64_t> completed,
                           std::string_view name, std::optional<int64_t> operations) {
    return ProcessGroup{Text("nccl"), Text("12"), 3, 8, enqueued, completed, Text(name), operations};
  };
  CHECK(group_after({-1, ""}, {-1, ""}, old_strings) == expected(0, 0, "", {}));
  CHECK(group_after({9, "ALLREDUCE"}, {7, "BROADCAST"}, old_strings) == expected(9, 7, "all_reduce", {}));
  CHECK(group_after({9, "ALLREDUCE"}, {500, "SEND"}, old_strings) == expected(9, 8, "all_reduce", {}));
  CHECK(group_after({2, "RECV"}, {9, "ALLREDUCE"}, old_strings) == expected({}, {}, "recv", 11));
  CHECK(group_after({2, "SEND"}, {2, "SEND"}, old_strings) == expected({}, {}, "", 4));
  CHECK(group_after({3, "COALESCED"}, {2, "COALESCED"}, old_strings) ==
        expected({}, {}, "a batch of operations", 5));
}

}  // namespace unknot
