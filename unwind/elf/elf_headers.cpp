#include "unwind/elf/elf_headers.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "unwind/limits.h"

namespace unknot {

const Elf64_Phdr* ElfHeaders::segment(uint32_t type) const {
  const auto found = std::ranges::find(segments, type, &Elf64_Phdr::p_type);
  return found != segments.end() ? &*found : nullptr;
}

const Elf64_Phdr* ElfHeaders::loaded_segment_at(uint64_t address) const {
  const auto found = std::ranges::find_if(segments, [&](const Elf64_Phdr& segment) {
    return segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_memsz;
  });
  return found != segments.end() ? &*found : nullptr;
}

uint64_t ElfHeaders::link_base() const {
  const Elf64_Phdr* first = segment(PT_LOAD);
  return first != nullptr ? first->p_vaddr - first->p_offset : 0;
}

std::optional<ElfHeaders> read_elf_headers(Memory& memory, Address start) {
  const auto file = memory.read<Elf64_Ehdr>(start);
  if (!file || std::memcmp(file->e_ident, ELFMAG, SELFMAG) != 0 || file->e_ident[EI_CLASS] != ELFCLASS64 ||
      file->e_ident[EI_DATA] != ELFDATA2LSB) {
    return std::nullopt;
  }
  size_t count = file->e_phnum;
  if (count == PN_XNUM) {
    // The true count is in the first section header, at the end of a core. If that is cut off, the first
    // segment still starts where the program headers end.
    const auto section = memory.read<Elf64_Shdr>(start + file->e_shoff);
    const auto first = memory.read<Elf64_Phdr>(start + file->e_phoff).value_or(Elf64_Phdr{});
    count = section ? section->sh_info : (first.p_offset - file->e_phoff) / sizeof(Elf64_Phdr);
  }
  if (count > limits::mappings) return std::nullopt;
  ElfHeaders headers{*file, std::vector<Elf64_Phdr>(count)};
  if (!memory.read_exactly(start + file->e_phoff, std::as_writable_bytes(std::span(headers.segments)))) {
    return std::nullopt;
  }
  return headers;
}

bool for_each_note(Memory& memory, Address start, const Elf64_Phdr& segment,
                   const std::function<void(const Note&)>& visit) {
  const uint64_t alignment = segment.p_align == 8 ? 8 : 4;
  const auto aligned = [&](uint64_t offset) { return (offset + alignment - 1) & ~(alignment - 1); };
  size_t count = 0;
  for (uint64_t offset = 0; offset + sizeof(Elf64_Nhdr) <= segment.p_filesz;) {
    const auto header = memory.read<Elf64_Nhdr>(start + offset);
    if (!header || ++count > limits::elf_notes) return false;
    const uint64_t name = offset + sizeof(Elf64_Nhdr);
    const uint64_t content = aligned(name + header->n_namesz);
    const auto owner = memory.read_c_string(start + name, std::min<size_t>(header->n_namesz, 16));
    if (!owner || content + header->n_descsz > segment.p_filesz) return false;
    visit({*owner, header->n_type, start + content, header->n_descsz});
    offset = aligned(content + header->n_descsz);
  }
  return true;
}

std::string read_build_id(Memory& memory, const ElfHeaders& headers,
                          const std::function<Address(const Elf64_Phdr&)>& locate) {
  std::string id;
  for (const Elf64_Phdr& segment : headers.segments) {
    if (segment.p_type != PT_NOTE || segment.p_filesz > limits::library_note_bytes || !id.empty()) continue;
    for_each_note(memory, locate(segment), segment, [&](const Note& note) {
      if (note.type == NT_GNU_BUILD_ID && note.owner == "GNU") {
        id = memory.read_bytes(note.content, note.size).value_or("");
      }
    });
  }
  return id;
}

std::string to_hex(std::string_view bytes) {
  std::string hex;
  for (const char byte : bytes) hex += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return hex;
}

}  // namespace unknot
