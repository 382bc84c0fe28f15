// What the kernel told a program when it started it, as /proc and cores keep it.
#pragma once

#include <elf.h>

#include <cstring>
#include <string_view>

#include "core/base/address.h"

namespace unknot {

inline Address auxiliary_value(std::string_view vector, uint64_t type) {
  for (Elf64_auxv_t entry{}; vector.size() >= sizeof entry; vector.remove_prefix(sizeof entry)) {
    std::memcpy(&entry, vector.data(), sizeof entry);
    if (entry.a_type == type) return Address(entry.a_un.a_val);
  }
  return {};
}

}  // namespace unknot
