#include "core/target/system_calls.h"

#include <catch2/catch.hpp>

namespace unknot {
namespace {

constexpr int64_t futex = 202;
constexpr int64_t restart = 219;
constexpr uint64_t heap = 0x55d0c8a1e040;
constexpr uint64_t stack = 0x7ffc12345670;

TEST_CASE("system calls are named by their numbers") {
  CHECK(name_of({0}) == "read");
  CHECK(name_of({61}) == "wait4");
  CHECK(name_of({441}) == "epoll_pwait2");
  CHECK(name_of({39}).empty());
  CHECK(name_of({-1}).empty());
  CHECK(name_of({100'000}).empty());
}

TEST_CASE("a restarted call is told by its arguments") {
  CHECK(name_of({restart, {heap, 137, 0, stack, 0, 0xffffffff}}) == "futex");
  CHECK(name_of({restart, {heap, 128, 2, stack, 0, 0}}) == "futex");
  CHECK(name_of({restart, {0, 0, stack, stack, 0, 0}}) == "clock_nanosleep");
  CHECK(name_of({restart, {stack, stack + 16, 0, 0, 0, 0}}) == "nanosleep");
  CHECK(name_of({restart, {heap, 2, 5000, stack, 0, 0}}) == "poll");
  // Nine descriptors look like FUTEX_WAIT_BITSET.
  CHECK(name_of({restart, {heap, 9, 5000, stack, 0, 0}}) == "poll");
}

TEST_CASE("a call with a result is over, unless the stop cut it short") {
  constexpr auto interrupted = static_cast<uint64_t>(-512);
  CHECK(has_ended({futex, {heap, 128, 2}}, 0));
  CHECK_FALSE(has_ended({futex, {heap, 128, 2}}, interrupted));
  CHECK_FALSE(has_ended({futex, {heap, 128, 2}}, futex));
  CHECK(has_ended({0, {3, heap, 100}}, 1));
  CHECK(has_ended({1, {3, heap, 100'000}}, 100'000));
  CHECK_FALSE(has_ended({1, {3, heap, 100'000}}, 65'536));
  CHECK(has_ended({1, {3, heap, 100}}, static_cast<uint64_t>(-32)));  // At the stop for SIGPIPE.
}

TEST_CASE("only futex calls that sleep are waits") {
  CHECK(futex_wait({futex, {heap, 128, 2, 0}}) == FutexWait{Address(heap), 2, false, false});
  CHECK(futex_wait({futex, {heap, 393, 7, stack}}) == FutexWait{Address(heap), 7, true, false, false, true});
  CHECK(futex_wait({futex, {heap, 134, 9, 0}}) == FutexWait{Address(heap), 0, false, true});
  CHECK(futex_wait({futex, {heap, 0, 2, 0}}) == FutexWait{Address(heap), 2, false, false, true});
  CHECK_FALSE(futex_wait({futex, {heap, 129, 1, 0}}));
  CHECK_FALSE(futex_wait({0, {heap, 128, 2, 0}}));
}

}  // namespace
}  // namespace unknot
