#include "unwind/elf/elf_file.h"

#include <gelf.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

namespace unknot {

void EndElf::operator()(Elf* elf) const { elf_end(elf); }

std::unique_ptr<ElfFile> ElfFile::open(Descriptor file) {
  static const bool libelf_is_ready = elf_version(EV_CURRENT) != EV_NONE;
  if (!file || !libelf_is_ready) return nullptr;
  std::unique_ptr<ElfFile> elf(new ElfFile(std::move(file)));
  auto headers = read_elf_headers(*elf, Address());
  if (!headers) return nullptr;
  elf->headers_ = *std::move(headers);
  return elf;
}

size_t ElfFile::read_some(Address offset, std::span<std::byte> buffer) {
  if (offset.value() >= size_) return 0;
  return file_.read_at(offset.value(), buffer.first(std::min(buffer.size(), size_ - offset.value())));
}

const std::string& ElfFile::build_id() {
  if (build_id_) return *build_id_;
  const auto in_file = [](const Elf64_Phdr& notes) { return Address(notes.p_offset); };
  build_id_ = read_build_id(*this, headers_, in_file);
  // eu-strip moves the notes in a debug file, and leaves the program headers as they were.
  if (const Elf64_Shdr* note = build_id_->empty() ? section(".note.gnu.build-id") : nullptr) {
    const Elf64_Phdr moved{.p_type = PT_NOTE, .p_offset = note->sh_offset, .p_filesz = note->sh_size};
    build_id_ = read_build_id(*this, {headers_.file, {moved}}, in_file);
  }
  return *build_id_;
}

bool ElfFile::is_trusted() const {
  struct stat status{};
  return fstat(file_.number(), &status) == 0 && (status.st_uid == 0 || status.st_uid == geteuid());
}

std::optional<Address> ElfFile::offset_of(uint64_t address) const {
  const Elf64_Phdr* segment = headers_.loaded_segment_at(address);
  if (segment == nullptr || address - segment->p_vaddr >= segment->p_filesz) return std::nullopt;
  return Address(segment->p_offset + (address - segment->p_vaddr));
}

const std::vector<Section>& ElfFile::sections() {
  if (sections_) return *sections_;
  auto& sections = sections_.emplace();
  const ElfHandle elf(elf_begin(file_.number(), ELF_C_READ, nullptr));
  size_t names = 0;
  if (!elf || elf_getshdrstrndx(elf.get(), &names) != 0) return sections;
  GElf_Shdr header;
  while (gelf_getshdr(elf_getscn(elf.get(), sections.size()), &header) != nullptr) {
    const char* name = elf_strptr(elf.get(), names, header.sh_name);
    sections.push_back({name != nullptr ? name : "", header});
  }
  return sections;
}

bool ElfFile::has_content(const Elf64_Shdr& section) const {
  return section.sh_type != SHT_NOBITS && section.sh_offset <= size_ &&
         section.sh_size <= size_ - section.sh_offset;
}

const Elf64_Shdr* ElfFile::section(std::string_view name) {
  const auto found = std::ranges::find(sections(), name, &Section::name);
  return found != sections().end() && has_content(found->header) ? &found->header : nullptr;
}

std::optional<std::string> ElfFile::section_content(std::string_view name, size_t limit) {
  const Elf64_Shdr* header = section(name);
  if (header == nullptr || header->sh_size > limit) return std::nullopt;
  return read_bytes(Address(header->sh_offset), header->sh_size);
}

Elf* ElfFile::mapped() {
  if (!mapped_) mapped_.reset(elf_begin(file_.number(), ELF_C_READ_MMAP, nullptr));
  return mapped_.get();
}

ScratchFile::ScratchFile() : file_(memfd_create("unknot", MFD_CLOEXEC)) {}

bool ScratchFile::write_at(uint64_t offset, std::span<const std::byte> bytes) {
  return pwrite(file_.number(), bytes.data(), bytes.size(), static_cast<off_t>(offset)) == std::ssize(bytes);
}

}  // namespace unknot
