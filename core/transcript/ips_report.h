// macOS's .ips files, which hold a crash report as JSON.
#pragma once

#include <string>

#include "core/transcript/log_value.h"

namespace unknot::transcript {

bool is_ips_report(const LogValue& record);
// The text that Console shows for it.
std::string classic_crash_report(const LogValue& report);

}  // namespace unknot::transcript
