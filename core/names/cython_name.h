// The names in a .pyx file, from the symbols of the C functions that Cython makes of them.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/snapshot/stack.h"

namespace unknot {

// "package.module.Class.method". Nothing if `symbol` is not of that kind.
std::optional<std::string> cython_name(std::string_view symbol);

// A generator's body has only a number. This is how the symbol of the function that makes it starts.
std::optional<std::string> cython_generator_prefix(std::string_view symbol);
// The generator's name, if `sibling`, which starts so, is that function.
std::optional<std::string> cython_generator_name(std::string_view prefix, std::string_view sibling);

// Some symbols can be read in two ways. The wrapper that calls such a function settles it.
void settle_cython_names(std::span<Frame> frames);

}  // namespace unknot
