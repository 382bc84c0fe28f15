// Turning a pipe or a compressed file into a plain file that can be read at any place.
#pragma once

#include <string>

#include "core/base/result.h"
#include "system/descriptor.h"

namespace unknot {

struct TemporaryCopy {
  Descriptor file;      // It has no name, so nothing is left behind, however we end.
  std::string warning;  // If the compressed data is cut short or damaged.
};

// Reads `stream` from where it stands, and unpacks it if it is compressed. `name` is for messages, and for
// the progress that is shown if standard error is a terminal.
Result<TemporaryCopy> temporary_copy(int stream, const std::string& name);

}  // namespace unknot
