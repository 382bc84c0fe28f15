// A file's DWARF, opened for libdw with no more unpacked than stack traces need.
#pragma once

#include <memory>

#include "unwind/elf/elf_file.h"

struct Dwarf;

namespace unknot {

class DwarfFile {
 public:
  static bool is_in(ElfFile& file);
  // Null if there is none. `file` must outlive the result.
  static std::unique_ptr<DwarfFile> open(ElfFile& file);

  Dwarf* get() const { return dwarf_.get(); }
  const std::string& path() const { return path_; }
  bool is_trusted() const { return is_trusted_; }
  // Unpacked. `name` is without its leading dot.
  std::string_view section(std::string_view name) const;
  // dwz moves what a package's files have in common into one more.
  void share_with(std::unique_ptr<DwarfFile> common);

 private:
  struct EndDwarf {
    void operator()(Dwarf* dwarf) const;
  };

  static std::unique_ptr<DwarfFile> without_content(const Elf64_Ehdr& like);
  bool unpack(ElfFile& file);

  std::string path_;
  bool is_trusted_ = false;
  std::unique_ptr<DwarfFile> common_;
  std::unique_ptr<std::byte[]> image_;
  ElfHandle unpacked_;
  std::unique_ptr<Dwarf, EndDwarf> dwarf_;
};

}  // namespace unknot
