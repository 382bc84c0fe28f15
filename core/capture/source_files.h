// The text of source lines, from the files as the target sees them.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "core/base/text.h"
#include "core/python/code.h"
#include "core/target/system.h"

namespace unknot {

class SourceFiles {
 public:
  SourceFiles(System& system, std::optional<ProcessId> process) : system_(system), process_(process) {}

  // Without its line ending. Nothing if the file is not at hand, or has no such line.
  std::optional<std::string_view> line(Text path, int number);
  // Whether the file may no longer be the one that `code` was compiled from. It is running line `number`.
  bool has_changed(const python::Code& code, int number);
  // Of the files that were asked for, those that exist and could not be read.
  void add_warnings(std::vector<std::string>& warnings) const;

 private:
  struct File {
    std::string content;
    std::vector<std::string_view> lines;
    FileAge age = FileAge::unknown;
  };

  File& file_at(Text path);

  System& system_;
  std::optional<ProcessId> process_;
  std::unordered_map<Text, File> files_;
  std::vector<Text> withheld_;
};

}  // namespace unknot
