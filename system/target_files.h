// The files that a target names, found as it would find them and read with its rights.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/target/system.h"
#include "system/credentials.h"
#include "system/descriptor.h"

namespace unknot {

struct TargetFiles {
  Folders folders;
  std::vector<Credentials> readers;  // Each of them must be allowed to read a file.

  std::optional<std::string> read(std::string_view path, size_t limit) const;
  // `start` is in seconds since 1970.
  FileAge age(std::string_view path, double start) const;
  std::optional<double> modified(std::string_view path) const;
};

}  // namespace unknot
