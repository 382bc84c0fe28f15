// What libFuzzer and a fuzz target offer each other.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

extern "C" {
int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);
size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);
// libFuzzer looks this one up by name.
[[gnu::visibility("default")]] size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                                              unsigned seed);
}

namespace unknot::fuzz {

inline std::string_view as_text(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

// libFuzzer keeps the input that breaks a promise, as it does one that crashes.
inline void require(bool kept, std::string_view promise, std::string_view detail = {}) {
  if (kept) return;
  std::fprintf(stderr, "broken promise: %.*s\n%.*s\n", static_cast<int>(promise.size()), promise.data(),
               static_cast<int>(detail.size()), detail.data());
  std::abort();
}

inline void require_harmless(std::string_view shown) {
  require(shown.find_first_of(std::string_view("\x1b\r\a\b\0", 5)) == std::string_view::npos,
          "no control character reaches the terminal", shown);
}

}  // namespace unknot::fuzz
