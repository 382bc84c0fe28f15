#include "unwind/elf/loaded_image.h"

#include <algorithm>

#include "unwind/limits.h"

namespace unknot {

LoadedImage::LoadedImage(Memory& memory, Address base)
    : memory_(memory), base_(base), headers_(read_elf_headers(memory, base)) {
  if (!headers_) return;
  build_id_ =
      read_build_id(memory, *headers_, [&](const auto& notes) { return Address(bias() + notes.p_vaddr); });
}

bool LoadedImage::may_come_from(ElfFile& file) const {
  if (!build_id_.empty()) return build_id_ == file.build_id();
  // Stripping changes the file header, and nothing else that is loaded.
  const Elf64_Phdr* first = file.headers().segment(PT_LOAD);
  if (first == nullptr || first->p_filesz <= sizeof(Elf64_Ehdr)) return false;
  const size_t count = std::min(page_size, first->p_filesz) - sizeof(Elf64_Ehdr);
  const auto loaded = memory_.read_bytes(base_ + sizeof(Elf64_Ehdr), count);
  return !loaded || loaded == file.read_bytes(Address(sizeof(Elf64_Ehdr)), count);
}

bool LoadedImage::copy_segment(const Elf64_Phdr& segment, ScratchFile& file) const {
  if (segment.p_filesz > limits::rebuilt_segment_bytes) return false;
  std::vector<std::byte> chunk(64 * limits::KiB);
  for (uint64_t done = 0; done < segment.p_filesz; done += chunk.size()) {
    const auto part = std::span(chunk).first(std::min(chunk.size(), segment.p_filesz - done));
    if (!memory_.read_exactly(Address(bias() + segment.p_vaddr + done), part)) return false;
    if (!file.write_at(segment.p_offset + done, part)) return false;
  }
  return true;
}

// glibc's loader adds the bias to the addresses in the dynamic section; musl's and the kernel's do not.
bool LoadedImage::undo_relocation(const Elf64_Phdr& dynamic, ScratchFile& file) const {
  std::vector<Elf64_Dyn> entries(std::min(dynamic.p_filesz / sizeof(Elf64_Dyn), limits::dynamic_entries));
  const auto bytes = std::as_writable_bytes(std::span(entries));
  if (!memory_.read_exactly(Address(bias() + dynamic.p_vaddr), bytes)) return false;
  for (Elf64_Dyn& entry : entries) {
    if (headers_->loaded_segment_at(entry.d_un.d_ptr - bias()) != nullptr) entry.d_un.d_ptr -= bias();
  }
  return file.write_at(dynamic.p_offset, bytes);
}

std::unique_ptr<ElfFile> LoadedImage::rebuild() const {
  if (!headers_) return nullptr;
  const Elf64_Phdr* dynamic = headers_->segment(PT_DYNAMIC);
  const Elf64_Phdr* tables = headers_->segment(PT_GNU_EH_FRAME);
  ScratchFile file;
  for (const Elf64_Phdr& segment : headers_->segments) {
    const auto holds = [&](const Elf64_Phdr* part) {
      return part != nullptr && headers_->loaded_segment_at(part->p_vaddr) == &segment;
    };
    const bool needed = holds(headers_->segment(PT_LOAD)) || holds(dynamic) || holds(tables);
    if (needed && !copy_segment(segment, file)) return nullptr;
  }
  if (dynamic != nullptr && !undo_relocation(*dynamic, file)) return nullptr;
  Elf64_Ehdr header = headers_->file;
  header.e_shoff = header.e_shnum = header.e_shstrndx = 0;  // Section headers are not loaded.
  if (!file.write_at(0, std::as_bytes(std::span(&header, 1)))) return nullptr;
  return std::move(file).open_as_elf();
}

}  // namespace unknot
