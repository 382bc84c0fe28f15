// How a report marks a thread that only loops, sleeps and logs.
#pragma once

#include <string_view>

namespace unknot {

// The name of its sleep. In a report saved by 0.1, that is all there is to tell it by.
inline constexpr std::string_view heartbeat_sleep = "heartbeat";

}  // namespace unknot
