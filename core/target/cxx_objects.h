// What the C++ ABI says about an object in the target.
#pragma once

#include <string>

#include "core/target/memory.h"

namespace unknot {

// The mangled name of its class, from its vtable. Empty, or nonsense, for what has none.
inline std::string dynamic_type_name(Memory& memory, Address object) {
  constexpr size_t longest = 160;
  constexpr uint64_t word = sizeof(Address);
  const Address vtable = memory.follow(object);
  const Address type_info = vtable ? memory.follow(vtable - word) : Address();
  return type_info ? memory.read_c_string(memory.follow(type_info + word), longest).value_or("") : "";
}

}  // namespace unknot
