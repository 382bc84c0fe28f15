// Reading members of CPython's structures, and its simplest objects.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/python/layout.h"
#include "core/python/limits.h"
#include "core/target/linked_list.h"

namespace unknot::python {

// Bits of tp_flags, the same in every version that has them.
enum class TypeFlag : uint32_t {
  inline_values = 1U << 2,
  managed_dict = 1U << 4,
  heap_type = 1U << 9,
  has_gc = 1U << 14,
  is_int = 1U << 24,
  is_tuple = 1U << 26,
  is_bytes = 1U << 27,
  is_str = 1U << 28,
  is_dict = 1U << 29,
  is_type = 1U << 31,
};

// Any address may be wild. What is unreadable, or not of the type asked for, gives nothing.
class Objects {
 public:
  Objects(Memory& memory, const Layout& layout) : memory(memory), layout(layout) {}

  Memory& memory;
  const Layout& layout;

  std::optional<uint64_t> get(Address structure, const Field& member) const;
  std::optional<int64_t> get_signed(Address structure, const Field& member) const;
  // Null if unreadable.
  Address pointer(Address structure, const Field& member) const;

  // The list that starts at `first` and is linked through the member `next`.
  LinkedList walk(Address first, const Field& next, size_t limit) const;

  Address type_of(Address object) const { return pointer(object, layout.object_type); }
  bool has_flag(Address type, TypeFlag flag) const;
  bool is(Address object, TypeFlag flag) const { return has_flag(type_of(object), flag); }
  std::string type_name(Address object) const;

  // The first `limit` characters of a str.
  std::optional<std::u32string> characters(Address str, size_t limit) const;
  // The same as UTF-8. A file name's undecodable bytes, which Python keeps as surrogates, are restored.
  std::optional<std::string> text(Address str, size_t limit = limits::name_length) const;
  bool text_equals(Address str, std::string_view expected) const;
  // Nothing if it is longer than `limit`.
  std::optional<std::string> bytes(Address object, size_t limit) const;
  // An int from 0 to 2**64 - 1.
  std::optional<uint64_t> unsigned_int(Address object) const;
  std::vector<Address> tuple_items(Address tuple, size_t limit) const;
};

// From 3.14 on, frames keep their references with flags in the lowest bits.
inline Address untagged(Address reference) { return Address(reference.value() & ~uint64_t{3}); }

}  // namespace unknot::python
