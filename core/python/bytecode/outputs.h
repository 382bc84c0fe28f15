// The descriptors behind Python's files and loggers.
#pragma once

#include <optional>
#include <vector>

#include "core/python/values/types.h"

namespace unknot::limits {
inline constexpr size_t log_handlers = 32;  // Of one logger; also its ancestors.
}  // namespace unknot::limits

namespace unknot::python {

// Of an object that open() returns. Nothing for any other, since that may write to anywhere.
std::optional<int> descriptor_of_file(Types& types, Address file);

// The files that a logging.Logger writes to. Nothing if it has a filter, or a handler that does more.
std::optional<std::vector<Address>> files_of_logger(Types& types, Address logger, Address standard_error);

}  // namespace unknot::python
