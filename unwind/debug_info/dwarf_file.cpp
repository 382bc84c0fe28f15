#include "unwind/debug_info/dwarf_file.h"

#include <elfutils/libdw.h>
#include <libdeflate.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>

#include "unwind/limits.h"

namespace unknot {
namespace {

constexpr std::array needed_sections{".debug_info",        ".debug_abbrev",   ".debug_aranges",
                                     ".debug_line",        ".debug_line_str", ".debug_str",
                                     ".debug_str_offsets", ".debug_addr",     ".debug_ranges",
                                     ".debug_rnglists",    ".debug_frame",    ".gnu_debugaltlink"};

constexpr uint32_t packed_by_zstd = 2;  // ELFCOMPRESS_ZSTD, which glibc names from 2.37 on.

bool is_packed(const Elf64_Shdr& section) { return (section.sh_flags & SHF_COMPRESSED) != 0; }

// Nothing if it is packed in a way that only libelf may know.
std::optional<uint64_t> unpacked_size(ElfFile& file, const Elf64_Shdr& section) {
  if (!is_packed(section)) return section.sh_size;
  const auto header = file.read<Elf64_Chdr>(Address(section.sh_offset));
  if (!header || section.sh_size < sizeof *header) return std::nullopt;
  const bool is_known = header->ch_type == ELFCOMPRESS_ZLIB || header->ch_type == packed_by_zstd;
  return is_known ? std::optional(header->ch_size) : std::nullopt;
}

bool unpack_section(ElfFile& file, const Elf64_Shdr& section, std::span<std::byte> out) {
  if (!is_packed(section)) return file.read_exactly(Address(section.sh_offset), out);
  const auto packed =
      file.read_bytes(Address(section.sh_offset + sizeof(Elf64_Chdr)), section.sh_size - sizeof(Elf64_Chdr));
  const auto header = file.read<Elf64_Chdr>(Address(section.sh_offset));
  if (!packed || !header) return false;
  if (header->ch_type == packed_by_zstd)
    return ZSTD_decompress(out.data(), out.size(), packed->data(), packed->size()) == out.size();
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  return inflater && libdeflate_zlib_decompress(inflater.get(), packed->data(), packed->size(), out.data(),
                                                out.size(), nullptr) == LIBDEFLATE_SUCCESS;
}

}  // namespace

void DwarfFile::EndDwarf::operator()(Dwarf* dwarf) const { dwarf_end(dwarf); }

bool DwarfFile::is_in(ElfFile& file) {
  return file.section(".debug_info") != nullptr || file.section(".zdebug_info") != nullptr;
}

// libdw would unpack every section, with zlib, and before 0.189 knows no zstd. This gives it an ELF image
// of the needed ones in a third of the time.
bool DwarfFile::unpack(ElfFile& file) {
  std::string names(1, '\0');
  std::vector<Elf64_Shdr> sections(1);
  std::vector<const Elf64_Shdr*> sources(1);
  uint64_t end = sizeof(Elf64_Ehdr);
  const auto append = [&](uint32_t name, uint32_t type, uint64_t size) {
    sections.push_back(
        {.sh_name = name, .sh_type = type, .sh_offset = end, .sh_size = size, .sh_addralign = 1});
    end += (size + 7) / 8 * 8;
  };
  for (const char* name : needed_sections) {
    const Elf64_Shdr* source = file.section(name);
    if (source == nullptr) continue;
    const auto size = unpacked_size(file, *source);
    if (!size || *size > limits::unpacked_debug_bytes) return false;
    append(names.size(), SHT_PROGBITS, *size);
    sources.push_back(source);
    names.append(name).push_back('\0');
  }
  append(0, SHT_STRTAB, names.size());

  Elf64_Ehdr header = file.headers().file;
  header.e_phoff = header.e_phnum = 0;
  header.e_shoff = end;
  header.e_shnum = sections.size();
  header.e_shstrndx = sections.size() - 1;
  const size_t total = end + std::span(sections).size_bytes();
  image_.reset(new (std::nothrow) std::byte[total]);
  if (!image_) return false;
  std::memcpy(image_.get(), &header, sizeof header);
  std::memcpy(&image_[sections.back().sh_offset], names.data(), names.size());
  std::memcpy(&image_[end], sections.data(), total - end);
  for (size_t index = 1; index < sources.size(); ++index) {
    if (!unpack_section(file, *sources[index], {&image_[sections[index].sh_offset], sections[index].sh_size}))
      return false;
  }
  unpacked_.reset(elf_memory(reinterpret_cast<char*>(image_.get()), total));
  return unpacked_ != nullptr;
}

// libdw accepts nothing less than one byte of .debug_info.
std::unique_ptr<DwarfFile> DwarfFile::without_content(const Elf64_Ehdr& like) {
  struct Image {
    Elf64_Ehdr header;
    std::array<Elf64_Shdr, 3> sections{};
    std::array<char, 16> names{"\0.debug_info"};
  } image{like};
  image.header.e_phoff = image.header.e_phnum = 0;
  image.header.e_shoff = offsetof(Image, sections);
  image.header.e_shnum = image.sections.size();
  image.header.e_shstrndx = 2;
  constexpr uint64_t names = offsetof(Image, names);
  image.sections[1] = {.sh_name = 1, .sh_type = SHT_PROGBITS, .sh_offset = names, .sh_size = 1};
  image.sections[2] = {.sh_type = SHT_STRTAB, .sh_offset = names, .sh_size = image.names.size()};

  auto made = std::make_unique<DwarfFile>();
  made->image_ = std::make_unique<std::byte[]>(sizeof image);
  std::memcpy(made->image_.get(), &image, sizeof image);
  made->unpacked_.reset(elf_memory(reinterpret_cast<char*>(made->image_.get()), sizeof image));
  if (made->unpacked_) made->dwarf_.reset(dwarf_begin_elf(made->unpacked_.get(), DWARF_C_READ, nullptr));
  return made->dwarf_ ? std::move(made) : nullptr;
}

std::unique_ptr<DwarfFile> DwarfFile::open(ElfFile& file) {
  auto opened = std::make_unique<DwarfFile>();
  opened->path_ = file.path();
  opened->is_trusted_ = file.is_trusted();
  const Elf64_Shdr* info = file.section(".debug_info");
  const bool is_compressed = info != nullptr && is_packed(*info) && unpacked_size(file, *info);
  if (is_compressed && !opened->unpack(file)) return nullptr;
  opened->dwarf_.reset(
      dwarf_begin_elf(is_compressed ? opened->unpacked_.get() : file.mapped(), DWARF_C_READ, nullptr));
  if (!opened->dwarf_) return nullptr;
  // Without a common file, libdw would open whatever this one names: a pipe, or the file of another build.
  opened->share_with(without_content(file.headers().file));
  return opened->common_ ? std::move(opened) : nullptr;
}

std::string_view DwarfFile::section(std::string_view name) const {
  Elf* elf = dwarf_getelf(get());
  size_t names = 0;
  elf_getshdrstrndx(elf, &names);
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    const Elf64_Shdr* header = elf64_getshdr(section);
    const char* found = header != nullptr ? elf_strptr(elf, names, header->sh_name) : nullptr;
    if (found == nullptr || !std::string_view(found).ends_with(name) || is_packed(*header)) continue;
    const Elf_Data* data = elf_getdata(section, nullptr);
    if (data != nullptr && data->d_buf != nullptr)
      return {static_cast<const char*>(data->d_buf), data->d_size};
  }
  return {};
}

void DwarfFile::share_with(std::unique_ptr<DwarfFile> common) {
  if (!common) return;
  dwarf_setalt(get(), common->get());
  common_ = std::move(common);
}

}  // namespace unknot
