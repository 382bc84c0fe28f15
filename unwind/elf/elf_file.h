// An open ELF file. It is read piece by piece, since the pages of a mapping would count as our memory.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "system/descriptor.h"
#include "unwind/elf/elf_headers.h"

struct Elf;

namespace unknot {

struct EndElf {
  void operator()(Elf* elf) const;
};
using ElfHandle = std::unique_ptr<Elf, EndElf>;

struct Section {
  std::string name;
  Elf64_Shdr header;
};

// As a Memory, its addresses are offsets into the file.
class ElfFile final : public Memory {
 public:
  // Null unless `file` is ELF.
  static std::unique_ptr<ElfFile> open(Descriptor file);

  size_t read_some(Address offset, std::span<std::byte> buffer) override;

  uint64_t size() const { return size_; }
  const ElfHeaders& headers() const { return headers_; }
  const std::string& build_id();
  std::string path() const { return file_.real_path(); }
  // Whether it belongs to us or to root.
  bool is_trusted() const;
  // Where the byte that is loaded at `address` lies in the file.
  std::optional<Address> offset_of(uint64_t address) const;

  const std::vector<Section>& sections();
  // Only a section whose content is in the file.
  const Elf64_Shdr* section(std::string_view name);
  bool has_content(const Elf64_Shdr& section) const;
  std::optional<std::string> section_content(std::string_view name, size_t limit);

  // For libdw, which needs the file mapped.
  Elf* mapped();

 private:
  explicit ElfFile(Descriptor file) : file_(std::move(file)), size_(file_.size()) {}

  Descriptor file_;
  uint64_t size_;
  ElfHeaders headers_;
  std::optional<std::string> build_id_;
  std::optional<std::vector<Section>> sections_;
  ElfHandle mapped_;
};

// A file without a name, for an ELF image that is on no disk.
class ScratchFile {
 public:
  ScratchFile();

  bool write_at(uint64_t offset, std::span<const std::byte> bytes);
  std::unique_ptr<ElfFile> open_as_elf() && { return ElfFile::open(std::move(file_)); }

 private:
  Descriptor file_;
};

}  // namespace unknot
