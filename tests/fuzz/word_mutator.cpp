#include "tests/fuzz/word_mutator.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <random>

#include "tests/fuzz/fuzzer.h"

namespace unknot::fuzz {
namespace {

constexpr size_t word = sizeof(uint64_t);
constexpr std::array<uint64_t, 10> extremes{0,          1,          0xFFFF,    1 << 23,           INT32_MAX,
                                            1ULL << 31, UINT32_MAX, INT64_MAX, uint64_t{1} << 63, UINT64_MAX};

uint64_t word_at(const uint8_t* place) {
  uint64_t value = 0;
  std::memcpy(&value, place, word);
  return value;
}

// Headers come first, and zeroes are mostly padding. An ELF note aligns its words to only 4 bytes.
uint8_t* choose_place(uint8_t* data, size_t size, std::mt19937& random) {
  const size_t reach = random() % 4 == 0 ? std::min<size_t>(size, 64 << random() % 10) : size;
  uint8_t* place = data;
  for (int tries = 0; tries < 4; ++tries) {
    const size_t step = random() % 4 == 0 ? word / 2 : word;
    place = data + random() % (reach - word + 1) / step * step;
    if (word_at(place) != 0) break;
  }
  return place;
}

}  // namespace

size_t mutate_words(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  std::mt19937 random(seed);
  if (size < word || random() % 64 == 0) return LLVMFuzzerMutate(data, size, max_size);
  // One run is slow, and most words do not matter to it.
  for (size_t count = size_t{1} << random() % 5; count > 0; --count) {
    uint8_t* place = choose_place(data, size, random);
    uint64_t value = word_at(place);
    switch (random() % 6) {
      case 0: value = extremes.at(random() % extremes.size()); break;
      case 1: value += (random() % 17 - 8) * (random() % 2 == 0 ? 1 : word); break;
      case 2: value ^= uint64_t{1} << random() % 64; break;
      case 3: LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(&value), word, word); break;
      default: value = word_at(choose_place(data, size, random));  // It may point at another kind of object.
    }
    std::memcpy(place, &value, word);
  }
  return size;
}

}  // namespace unknot::fuzz
