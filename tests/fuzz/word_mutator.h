// Mutates inputs that are full of offsets and pointers, which an inserted byte would all break at once.
#pragma once

#include <cstddef>
#include <cstdint>

namespace unknot::fuzz {

// Gives the new size, which is nearly always the old one.
size_t mutate_words(uint8_t* data, size_t size, size_t max_size, unsigned seed);

}  // namespace unknot::fuzz
