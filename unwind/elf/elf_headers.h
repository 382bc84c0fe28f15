// The program headers and notes of an ELF file, read from the file or from where a process has loaded it.
#pragma once

#include <elf.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/address.h"
#include "core/target/memory.h"

namespace unknot {

inline constexpr uint64_t page_size = 4096;

inline Address page_start(Address address) { return address - address.value() % page_size; }

struct ElfHeaders {
  Elf64_Ehdr file{};
  std::vector<Elf64_Phdr> segments;

  const Elf64_Phdr* segment(uint32_t type) const;
  const Elf64_Phdr* loaded_segment_at(uint64_t address) const;
  // The address that the file's first byte has, before the loader moves it.
  uint64_t link_base() const;
};

// Only 64-bit little-endian files.
std::optional<ElfHeaders> read_elf_headers(Memory& memory, Address start);

struct Note {
  std::string_view owner;
  uint32_t type = 0;
  Address content;
  size_t size = 0;
};

// Says whether the notes could be read to their end.
bool for_each_note(Memory& memory, Address start, const Elf64_Phdr& segment,
                   const std::function<void(const Note&)>& visit);

// As bytes; empty if there is none. `locate` says where in `memory` a segment lies.
std::string read_build_id(Memory& memory, const ElfHeaders& headers,
                          const std::function<Address(const Elf64_Phdr&)>& locate);

std::string to_hex(std::string_view bytes);

}  // namespace unknot
