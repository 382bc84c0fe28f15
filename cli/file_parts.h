// Fitting together what several files say about one job.
#pragma once

#include <string>
#include <vector>

#include "core/commands/sampling.h"

namespace unknot {

struct FilePart {
  std::string path;
  SampledTarget look;
};

// Takes ranks from the files' names, and keeps each process, host and warning once. `parts` is not empty.
std::vector<SampledTarget> join_file_parts(std::vector<FilePart> parts, std::vector<std::string> warnings);

}  // namespace unknot
