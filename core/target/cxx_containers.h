// libstdc++'s containers in the target, with either of its two ABIs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/target/memory.h"

namespace unknot {

struct CxxVector {
  Address begin, end, capacity;

  size_t bytes() const { return begin <= end && end <= capacity ? end - begin : 0; }
  size_t words() const { return bytes() / word_bytes; }
};

struct CxxString {
  std::string text;  // Empty if it cannot be read.
  Address end;       // Of the object, whose size depends on the ABI.
};

CxxString string_at(Memory& memory, Address place);

inline constexpr uint64_t hash_table_bytes = 7 * word_bytes;
// The first std::unordered_map or std::unordered_set that starts in this range.
std::optional<Address> find_hash_table(Memory& memory, Address from, Address to);
// Where each of its first `limit` elements is.
std::vector<Address> hash_table_elements(Memory& memory, Address table, size_t limit);

// The same for a std::list. Nothing if `head` is none, or its links are damaged.
std::optional<std::vector<Address>> list_elements(Memory& memory, Address head, size_t limit);

// Whether `place` holds a std::shared_ptr that std::make_shared made, to a class with this mangled name.
bool is_shared_pointer_to(Memory& memory, Address place, std::string_view type);

}  // namespace unknot
