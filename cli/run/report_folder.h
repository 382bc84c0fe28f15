// Where `unknot run` saves its reports, and under what names.
#pragma once

#include <string>

#include "core/commands/command.h"
#include "core/reading/report.h"

namespace unknot {

// Gives the absolute path of a folder that takes files. Without a `wanted` one, that is the working folder
// or, failing that, the one for temporary files.
Result<std::string> prepare_report_folder(const std::string& wanted, Console& console);

// Saves text, JSON and HTML, and tells on standard error of the findings and of the files. `occasion` goes
// into their names, and `reason` opens the text.
void publish(const Report& report, const std::string& folder, std::string_view occasion,
             std::string_view reason, Console& console);

}  // namespace unknot
