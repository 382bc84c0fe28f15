// How a command saves a file. That takes system calls, so a front end hands in system/saved_file.h's
// function.
#pragma once

#include <functional>
#include <iosfwd>
#include <string>

#include "core/base/result.h"

namespace unknot {

using FileContent = std::function<void(std::ostream&)>;
using FileSaver = std::function<Result<void>(const std::string& path, const FileContent& content)>;
using FileChecker = std::function<Result<void>(const std::string& path)>;

}  // namespace unknot
