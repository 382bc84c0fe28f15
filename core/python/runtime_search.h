// Finding the interpreter's state by its shape, where no symbol leads to it.
#pragma once

#include <optional>

#include "core/target/target.h"

namespace unknot::python {

struct UnnamedRuntime {
  Text module;
  Address state;              // _PyRuntime. 3.6 has none.
  Address first_interpreter;  // 3.6 only: where a pointer to the newest interpreter is.
};

// Searches the target's `program_variables`.
std::optional<UnnamedRuntime> search_for_runtime(Target& target);

}  // namespace unknot::python
