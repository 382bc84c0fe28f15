// The table by which 3.11 and later find the handler of an exception.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace unknot::python {

// Positions count code units.
struct ExceptionEntry {
  uint64_t start = 0;
  uint64_t length = 0;
  uint64_t handler = 0;
  uint64_t stack_depth = 0;
};

// Removes the first entry from `table`. Entries are sorted, and do not overlap.
std::optional<ExceptionEntry> take_exception_entry(std::string_view& table);

}  // namespace unknot::python
