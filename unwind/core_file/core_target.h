// The Target for a core, written by the kernel, by a debugger or by qemu.
#pragma once

#include <memory>

#include "core/target/target.h"
#include "system/descriptor.h"
#include "unwind/core_file/file_search.h"
#include "unwind/module.h"

namespace unknot {

// Libraries that are not where the core or `search` says are looked for beside `path`. `modules` must outlive
// the result.
Result<std::unique_ptr<Target>> open_core(Descriptor file, const std::string& path, ModuleCache& modules,
                                          const FileSearch& search = {});

struct LocatedFile {
  std::string path;  // As the process had it.
  std::string our_path;
  bool is_program = false;
};

struct LocatedFiles {
  bool is_minidump = false;
  Architecture architecture{};
  std::optional<User> user;
  std::vector<LocatedFile> files;
  std::vector<std::string> warnings;
};

// Those of a core's files that are at hand, for a debugger.
Result<LocatedFiles> locate_files(Descriptor file, const std::string& path, const FileSearch& search);

}  // namespace unknot
