// Reading a core from the shell, with the options that say where its files are.
#pragma once

#include <vector>

#include "cli/input.h"
#include "core/capture/capture.h"
#include "core/commands/command.h"
#include "unwind/core_file/core_target.h"

namespace unknot {

// --sysroot, --exe and --lib-path.
std::vector<Option> file_search_options(FileSearch& search);
// With absolute paths, and lists of folders split at their colons. What does not exist is wrong usage.
Result<FileSearch> checked(FileSearch search);

Result<Snapshot> read_core(Input input, const FileSearch& search, const CaptureOptions& options,
                           ModuleCache& modules);

}  // namespace unknot
