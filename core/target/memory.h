// Reading the target's memory: one partial read, and everything else built on it.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <type_traits>

#include "core/base/address.h"

namespace unknot {

class Memory {
 public:
  virtual ~Memory() = default;

  // Fills the front of `buffer` and says how many bytes that took. What cannot be read is never zeroes.
  virtual size_t read_some(Address address, std::span<std::byte> buffer) = 0;

  bool read_exactly(Address address, std::span<std::byte> buffer);
  std::optional<std::string> read_bytes(Address address, size_t count);
  // Gives at most `limit` characters.
  std::optional<std::string> read_c_string(Address address, size_t limit);

  template <class T>
    requires std::is_trivially_copyable_v<T>
  std::optional<T> read(Address address) {
    T value{};
    if (!read_exactly(address, std::as_writable_bytes(std::span(&value, 1)))) return std::nullopt;
    return value;
  }

  // Null if unreadable, for walks in which both mean the same.
  Address follow(Address address) { return read<Address>(address).value_or(Address()); }
};

}  // namespace unknot
