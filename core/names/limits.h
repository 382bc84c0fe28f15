// What a target or a file can make this folder's code do. All are set well above real use.
#pragma once

#include "core/base/units.h"

namespace unknot::limits {

// Symbols
inline constexpr size_t mangled_symbol_bytes = 8 * KiB;  // The demangler recurses, at most once a byte.
inline constexpr size_t demangled_symbol_bytes = 256 * KiB;

}  // namespace unknot::limits
