// The text of /proc/PID/maps, which a minidump has a copy of.
#pragma once

#include <string_view>
#include <vector>

#include "unwind/address_space.h"

namespace unknot {

// Lines that make no sense are left out.
std::vector<Mapping> parse_maps(std::string_view text);

}  // namespace unknot
