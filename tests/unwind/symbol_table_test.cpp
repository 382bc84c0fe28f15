#include "unwind/elf/symbol_table.h"

#include <array>
#include <catch2/catch.hpp>

namespace unknot {
namespace {

std::string long_name(size_t index) { return std::string(997, 'n') + std::to_string(index); }

// Each function's address is its number.
std::unique_ptr<ElfFile> file_with_functions(uint64_t count) {
  std::string names("\0.symtab\0", 9);
  std::vector<Elf64_Sym> symbols;
  for (uint64_t index = 0; index < count; ++index) {
    symbols.push_back({.st_name = static_cast<Elf64_Word>(names.size()),
                       .st_info = STT_FUNC,
                       .st_shndx = 1,
                       .st_value = index});
    names += long_name(index) + '\0';
  }
  const uint64_t symbols_at = 0x1000;
  const uint64_t names_at = symbols_at + count * sizeof(Elf64_Sym);
  const std::array<Elf64_Shdr, 3> sections{
      {{},
       {.sh_name = 1,
        .sh_type = SHT_SYMTAB,
        .sh_offset = symbols_at,
        .sh_size = names_at - symbols_at,
        .sh_link = 2},
       {.sh_type = SHT_STRTAB, .sh_offset = names_at, .sh_size = names.size()}}};
  const Elf64_Phdr segment{.p_type = PT_LOAD, .p_filesz = symbols_at, .p_memsz = symbols_at};
  const Elf64_Ehdr header{
      .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
      .e_type = ET_DYN,
      .e_machine = EM_X86_64,
      .e_version = EV_CURRENT,
      .e_phoff = 0x100,
      .e_shoff = 0x200,
      .e_ehsize = sizeof(Elf64_Ehdr),
      .e_phentsize = sizeof(Elf64_Phdr),
      .e_phnum = 1,
      .e_shentsize = sizeof(Elf64_Shdr),
      .e_shnum = sections.size(),
      .e_shstrndx = 2};
  ScratchFile file;
  file.write_at(0, std::as_bytes(std::span(&header, 1)));
  file.write_at(header.e_phoff, std::as_bytes(std::span(&segment, 1)));
  file.write_at(header.e_shoff, std::as_bytes(std::span(sections)));
  file.write_at(symbols_at, std::as_bytes(std::span(symbols)));
  file.write_at(names_at, std::as_bytes(std::span(names)));
  return std::move(file).open_as_elf();
}

}  // namespace

TEST_CASE("each name of a large symbol table is found, wherever the pieces that are read begin") {
  const uint64_t count = 300;
  const auto file = file_with_functions(count);
  REQUIRE(file);
  const auto table = SymbolTable::all_of(*file);
  REQUIRE(table);
  for (uint64_t index = 0; index < count; ++index) CHECK(table->address_of(long_name(index)) == index);
  CHECK(!table->address_of(long_name(count)));
  // It only ends another's name.
  CHECK(!table->address_of("n7"));
}

}  // namespace unknot
