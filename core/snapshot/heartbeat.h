// How a snapshot marks a thread that only loops, sleeps and logs.
#pragma once

#include <string_view>

namespace unknot {

// The name of its sleep.
inline constexpr std::string_view heartbeat_sleep = "heartbeat";

}  // namespace unknot
