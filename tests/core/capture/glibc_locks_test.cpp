#include "core/capture/locks/glibc_locks.h"

#include <pthread.h>
#include <unistd.h>

#include <catch2/catch.hpp>
#include <cstring>

namespace unknot::glibc {
namespace {

// This process's own locks are the real thing.
class OwnMemory final : public Memory {
 public:
  size_t read_some(Address address, std::span<std::byte> buffer) override {
    std::memcpy(buffer.data(), reinterpret_cast<const void*>(address.value()), buffer.size());
    return buffer.size();
  }
};

Address address_of(const void* object) { return Address(reinterpret_cast<uint64_t>(object)); }

TEST_CASE("a mutex has an owner only while it is locked") {
  OwnMemory memory;
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  const FutexWait futex{.word = address_of(&mutex), .expected = 2};
  pthread_mutex_lock(&mutex);
  CHECK(mutex_at(memory, futex)->owner == gettid());
  CHECK_FALSE(mutex_at(memory, {.word = futex.word, .expected = 7}));
  pthread_mutex_unlock(&mutex);
  CHECK(mutex_at(memory, futex)->owner == 0);
}

TEST_CASE("a bare futex with a number beside it is no mutex") {
  OwnMemory memory;
  const std::array<uint64_t, 5> with_pointers{2, 0x1'0000'1234, 0, 0x7f00'0000'1000, 0};
  CHECK_FALSE(mutex_at(memory, {.word = address_of(&with_pointers), .expected = 2}));
  const std::array<uint64_t, 5> without_users{2, 1, 0, 0, 0};
  CHECK(mutex_at(memory, {.word = address_of(&without_users), .expected = 2})->owner == 0);
}

TEST_CASE("an rwlock names its writer, and never a reader") {
  OwnMemory memory;
  pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
  const Address phase = address_of(&lock.__data.__wrphase_futex);
  pthread_rwlock_wrlock(&lock);
  CHECK(rwlock_at(memory, {.word = phase, .expected = 3}, false)->owner == gettid());
  pthread_rwlock_unlock(&lock);
  pthread_rwlock_rdlock(&lock);
  const auto read = rwlock_at(memory, {.word = phase, .expected = 2}, true);
  CHECK(read->address == address_of(&lock));
  CHECK(read->owner == 0);
  pthread_rwlock_unlock(&lock);
}

TEST_CASE("a mutex with a priority ceiling has an owner") {
  OwnMemory memory;
  constexpr uint32_t ceiling = 10U << 19;
  alignas(8) const std::array<uint32_t, 10> mutex{ceiling | 2, 1, 4242, 1, 64};
  CHECK(mutex_at(memory, {.word = address_of(&mutex), .expected = ceiling | 2}).value().owner == 4242);
}

TEST_CASE("an rwlock from before glibc 2.25 names its writer, whatever its counters are") {
  OwnMemory memory;
  const uint32_t wakeups = GENERATE(0U, 2U, 3U, 4U);
  alignas(8) const std::array<uint32_t, 14> lock{0, 0, wakeups, wakeups, 1, 1, 4242};
  for (const bool writes : {false, true}) {
    const auto read =
        rwlock_at(memory, {.word = address_of(&lock[writes ? 3 : 2]), .expected = wakeups}, writes);
    CHECK(read.value().address == address_of(&lock));
    CHECK(read.value().owner == 4242);
  }
}

TEST_CASE("a semaphore from before glibc 2.21 counts its waiters in its second word") {
  OwnMemory memory;
  alignas(8) std::array<uint32_t, 8> semaphore{0, 128, 1};
  CHECK(semaphore_value(memory, {.word = address_of(&semaphore)}) == 0U);
  semaphore = {0, 0, 1};
  CHECK(semaphore_value(memory, {.word = address_of(&semaphore), .shared = true}) == 0U);
  CHECK_FALSE(semaphore_value(memory, {.word = address_of(&semaphore)}));
}

TEST_CASE("a thread's descriptor holds its tid") {
  OwnMemory memory;
  CHECK(tid_in_descriptor(memory, Address(pthread_self())) == gettid());
  const std::array<uint64_t, 128> other{};
  CHECK_FALSE(tid_in_descriptor(memory, address_of(&other)));
}

}  // namespace
}  // namespace unknot::glibc
