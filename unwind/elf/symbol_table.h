// A symbol table, searched where it lies in its file: PyTorch's would take 80 MB to load.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "unwind/elf/elf_file.h"

namespace unknot {

struct ElfSymbol {
  std::string name;  // Without its version.
  uint64_t address = 0;
  uint64_t size = 0;
  bool is_public = false;
};

class SymbolTable {
 public:
  // What the file exports, found as the loader finds it.
  static std::optional<SymbolTable> exports_of(ElfFile& file);
  // .symtab, which a stripped file lacks.
  static std::optional<SymbolTable> all_of(ElfFile& file);

  bool is_quick_to_search() const;
  std::optional<uint64_t> address_of(std::string_view name) const;
  // Also where a C++ compiler has put `_ZL12` before it.
  std::vector<std::string> names_starting_with(std::string_view prefix) const;

  // In one pass, gives each of the sorted `addresses` the symbol that covers it, unless `best` has a better.
  void cover(std::span<const uint64_t> addresses, std::span<std::optional<ElfSymbol>> best) const;

 private:
  struct GnuHash {
    uint32_t bucket_count;
    uint32_t first_symbol;
    Address buckets;

    Address chain_entry(uint32_t symbol) const {
      return buckets + 4ULL * bucket_count + 4ULL * (symbol - first_symbol);
    }
  };

  explicit SymbolTable(ElfFile& file) : file_(&file) {}

  size_t count() const;
  std::string name_of(const Elf64_Sym& symbol) const;
  std::optional<uint64_t> address_by_hash(std::string_view name) const;
  // Sorted. A linker may let one name be the end of another.
  std::vector<uint64_t> offsets_of_name(std::string_view name) const;
  std::optional<uint64_t> address_by_scan(std::string_view name) const;
  template <class Visit>
  void for_each_defined(Visit visit) const;

  ElfFile* file_;
  Address symbols_;
  Address names_;
  uint64_t names_size_ = 0;
  std::optional<size_t> count_;  // Where the file states it.
  std::optional<GnuHash> hash_;
};

}  // namespace unknot
