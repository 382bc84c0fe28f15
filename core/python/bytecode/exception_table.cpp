#include "core/python/bytecode/exception_table.h"

namespace unknot::python {
namespace {

// Six bits a byte, the highest first; 0x40 means that more follow.
uint64_t take_varint(std::string_view& table) {
  uint64_t number = 0;
  for (bool more = true; more && !table.empty(); table.remove_prefix(1)) {
    const auto byte = static_cast<uint8_t>(table.front());
    number = number << 6 | (byte & 0x3FU);
    more = (byte & 0x40U) != 0;
  }
  return number;
}

}  // namespace

std::optional<ExceptionEntry> take_exception_entry(std::string_view& table) {
  if (table.empty()) return std::nullopt;
  return ExceptionEntry{take_varint(table), take_varint(table), take_varint(table), take_varint(table) >> 1};
}

}  // namespace unknot::python
