#include "core/target/processor/processor.h"

#include <catch2/catch.hpp>

#include "core/target/system_calls.h"

namespace unknot {
namespace {

std::string_view name_on(const Processor& processor, int64_t own_number) {
  return name_of({.number = processor.common_call_number(own_number)});
}

TEST_CASE("a system call keeps its meaning whichever processor numbered it") {
  CHECK(name_on(aarch64_processor(), 98) == "futex");
  CHECK(name_on(aarch64_processor(), 202) == "accept");
  CHECK(name_on(x86_64_processor(), 202) == "futex");
  CHECK(name_on(aarch64_processor(), 0).empty());  // io_setup, where x86-64 has read.
  CHECK(aarch64_processor().common_call_number(128) == number_of("restart_syscall"));
}

}  // namespace
}  // namespace unknot
