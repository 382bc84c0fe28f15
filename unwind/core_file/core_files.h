// The files behind a core's modules: which are at hand, and what to tell the user of the others.
#pragma once

#include <functional>
#include <map>

#include "unwind/core_file/dumped_memory.h"
#include "unwind/core_file/file_search.h"

namespace unknot {

class CoreFiles {
 public:
  // `path` is the core's.
  CoreFiles(const CoreContents& core, DumpedMemory& dumped, std::string path, ModuleCache& modules,
            FileSearch search);

  // Null if neither the right file nor the core has its names and unwind tables.
  Module* open(const LoadedModule& module, bool is_program);

  bool is_missing(const LoadedModule& module) const { return missing_.contains(module.base()); }
  // Of the modules that were opened from a file: where that is on this machine.
  std::string our_path(const LoadedModule& module) const;

  // How much the report suffers without the module at an address; 0 for not at all.
  using Weight = std::function<size_t(Address)>;
  // Those that matter come first.
  std::vector<MissingFile> missing(const Weight& weight) const;
  std::vector<std::string> warnings(const Weight& weight) const;

 private:
  struct Missing {
    Address base;
    MissingFile file;
    std::string misfit;
  };

  std::vector<const Missing*> by_weight(const Weight& weight) const;

  const CoreContents& core_;
  DumpedMemory& dumped_;
  std::string path_;
  ModuleCache& modules_;
  FileFinder finder_;
  std::map<Address, std::string> listed_build_ids_;
  std::map<Address, Missing> missing_;
  std::map<Address, std::string> our_paths_;
  std::string executable_warning_;
};

}  // namespace unknot
