// Places and threads in the target, as types of their own so that none is used as ours by mistake.
#pragma once

#include <compare>
#include <cstdint>
#include <functional>

namespace unknot {

class Address {
 public:
  constexpr Address() = default;
  constexpr explicit Address(uint64_t value) : value_(value) {}

  constexpr uint64_t value() const { return value_; }
  constexpr explicit operator bool() const { return value_ != 0; }
  constexpr Address operator+(uint64_t bytes) const { return Address(value_ + bytes); }
  constexpr Address operator-(uint64_t bytes) const { return Address(value_ - bytes); }
  constexpr uint64_t operator-(Address other) const { return value_ - other.value_; }
  constexpr auto operator<=>(const Address&) const = default;

 private:
  uint64_t value_ = 0;
};

inline constexpr uint64_t word_bytes = sizeof(Address);

struct AddressRange {
  Address begin;
  Address end;

  constexpr bool contains(Address address) const { return begin <= address && address < end; }
};

// The kernel's ids, as seen from our own PID namespace.
using ProcessId = int64_t;
using ThreadId = int64_t;

}  // namespace unknot

template <>
struct std::hash<unknot::Address> {
  size_t operator()(unknot::Address address) const { return std::hash<uint64_t>()(address.value()); }
};
