// Finding the executable and libraries of a core, which may have been copied from another machine.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "unwind/debug_info/debug_files.h"

namespace unknot {

struct FileSearch {
  std::string sysroot;  // A copy of the "/" that the process had.
  std::string executable;
  std::vector<std::string> library_folders;
};

struct WantedFile {
  std::string path;
  std::string build_id;  // As bytes; empty if the core does not tell it.
  bool is_program = false;
  bool deleted = false;
  bool can_be_confirmed = false;  // Otherwise only a file of the same name will do.
  std::function<bool(ElfFile&)> fits;
};

struct FoundFile {
  std::unique_ptr<ElfFile> file;  // Null if there is none that fits.
  FileOrigin origin;
  std::string our_path;  // Empty for a download.
  std::string misfit;    // The first file that had the right name or was given, and did not fit.
};

class FileFinder {
 public:
  FileFinder(FileSearch search, std::string core_folder, bool debuginfod)
      : search_(std::move(search)), core_folder_(std::move(core_folder)), debuginfod_(debuginfod) {}

  FoundFile find(const WantedFile& wanted);
  const FileSearch& search() const { return search_; }

 private:
  std::vector<FileOrigin> places_by_name(const WantedFile& wanted) const;
  const std::multimap<std::string, std::string>& paths_by_build_id();

  FileSearch search_;
  std::string core_folder_;
  bool debuginfod_;
  std::optional<std::multimap<std::string, std::string>> by_build_id_;
};

}  // namespace unknot
