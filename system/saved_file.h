// Saves a report: whole or not at all, and for its owner's eyes only. It needs nothing but POSIX.
#pragma once

#include "core/base/saved_file.h"

namespace unknot {

// Writes a new file of mode 0600 in the same folder, and renames it to `path`. A symbolic link there is
// replaced, not followed. A pipe, a terminal, /dev/null, /dev/stdout or /dev/fd/N is written to instead.
Result<void> save_file(const std::string& path, const FileContent& content);
// Gives the error that `save_file` would give for the place, and writes nothing.
Result<void> check_saveable(const std::string& path);

}  // namespace unknot
