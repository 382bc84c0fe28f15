#include "unwind/elf/symbol_table.h"

#include <libelf.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "unwind/limits.h"

namespace unknot {
namespace {

bool is_defined(const Elf64_Sym& symbol) {
  const int type = ELF64_ST_TYPE(symbol.st_info);
  return symbol.st_shndx != SHN_UNDEF && symbol.st_shndx != SHN_ABS &&
         (type == STT_FUNC || type == STT_OBJECT || type == STT_GNU_IFUNC || type == STT_NOTYPE);
}

// The tightest symbol wins, and among aliases the one that a programmer would write: `read`, not
// `__libc_read`.
auto rank(const ElfSymbol& symbol) {
  return std::tuple(symbol.size, !symbol.is_public, symbol.name.find_first_not_of('_'), symbol.name.size(),
                    std::string_view(symbol.name));
}

// As many of `count` values as the file has.
template <class T>
std::vector<T> read_array(ElfFile& file, Address offset, size_t count) {
  std::vector<T> values(std::min(count, file.size() / sizeof(T)));
  values.resize(file.read_some(offset, std::as_writable_bytes(std::span(values))) / sizeof(T));
  return values;
}

}  // namespace

std::optional<SymbolTable> SymbolTable::exports_of(ElfFile& file) {
  const Elf64_Phdr* dynamic = file.headers().segment(PT_DYNAMIC);
  if (dynamic == nullptr) return std::nullopt;
  SymbolTable table(file);
  const size_t count = std::min(dynamic->p_filesz / sizeof(Elf64_Dyn), limits::dynamic_entries);
  for (const Elf64_Dyn& entry : read_array<Elf64_Dyn>(file, Address(dynamic->p_offset), count)) {
    if (entry.d_tag == DT_NULL) break;
    if (entry.d_tag == DT_STRSZ) table.names_size_ = entry.d_un.d_val;
    const auto offset = file.offset_of(entry.d_un.d_ptr);
    if (!offset) continue;
    if (entry.d_tag == DT_SYMTAB) table.symbols_ = *offset;
    if (entry.d_tag == DT_STRTAB) table.names_ = *offset;
    if (entry.d_tag == DT_HASH) table.count_ = file.read<uint32_t>(*offset + 4);
    if (entry.d_tag == DT_GNU_HASH) {
      const auto [buckets, first, filter_words, shift] =
          file.read<std::array<uint32_t, 4>>(*offset).value_or(std::array<uint32_t, 4>{});
      if (buckets != 0) table.hash_ = {buckets, first, *offset + 16 + 8ULL * filter_words};
    }
  }
  if (!table.symbols_ || !table.names_) return std::nullopt;
  return table;
}

std::optional<SymbolTable> SymbolTable::all_of(ElfFile& file) {
  const Elf64_Shdr* symbols = file.section(".symtab");
  if (symbols == nullptr || symbols->sh_link >= file.sections().size()) return std::nullopt;
  const Elf64_Shdr& names = file.sections()[symbols->sh_link].header;
  if (!file.has_content(names)) return std::nullopt;
  SymbolTable table(file);
  table.symbols_ = Address(symbols->sh_offset);
  table.count_ = symbols->sh_size / sizeof(Elf64_Sym);
  table.names_ = Address(names.sh_offset);
  table.names_size_ = names.sh_size;
  return table;
}

size_t SymbolTable::count() const {
  if (count_ || !hash_) return count_.value_or(0);
  // The table ends with the last hash chain.
  uint32_t last = 0;
  for (const uint32_t start : read_array<uint32_t>(*file_, hash_->buckets, hash_->bucket_count)) {
    last = std::max(last, start);
  }
  if (last < hash_->first_symbol) return 0;
  for (const uint32_t hash : read_array<uint32_t>(*file_, hash_->chain_entry(last), limits::hash_chain)) {
    ++last;
    if (hash % 2 == 1) break;
  }
  return last;
}

std::string SymbolTable::name_of(const Elf64_Sym& symbol) const {
  if (symbol.st_name >= names_size_) return {};
  std::string name = file_->read_c_string(names_ + symbol.st_name, limits::symbol_length).value_or("");
  name.resize(std::min(name.size(), name.find('@')));
  return name;
}

template <class Visit>
void SymbolTable::for_each_defined(Visit visit) const {
  std::vector<Elf64_Sym> chunk(2048);
  const size_t total = count();
  for (size_t done = 0; done < total; done += chunk.size()) {
    const auto part = std::span(chunk).first(std::min(chunk.size(), total - done));
    if (!file_->read_exactly(symbols_ + done * sizeof(Elf64_Sym), std::as_writable_bytes(part))) return;
    for (const Elf64_Sym& symbol : part) {
      if (is_defined(symbol)) visit(symbol);
    }
  }
}

bool SymbolTable::is_quick_to_search() const {
  return hash_ || names_size_ <= limits::quickly_searched_names;
}

std::optional<uint64_t> SymbolTable::address_of(std::string_view name) const {
  return hash_ ? address_by_hash(name) : address_by_scan(name);
}

std::optional<uint64_t> SymbolTable::address_by_hash(std::string_view name) const {
  const auto wanted = static_cast<uint32_t>(elf_gnu_hash(std::string(name).c_str()));
  const uint32_t start =
      file_->read<uint32_t>(hash_->buckets + 4ULL * (wanted % hash_->bucket_count)).value_or(0);
  if (start == 0 || start < hash_->first_symbol) return std::nullopt;
  uint64_t index = start;
  for (const uint32_t hash : read_array<uint32_t>(*file_, hash_->chain_entry(start), limits::hash_chain)) {
    if ((hash | 1) == (wanted | 1)) {
      const auto symbol = file_->read<Elf64_Sym>(symbols_ + index * sizeof(Elf64_Sym));
      if (symbol && is_defined(*symbol) && name_of(*symbol) == name) return symbol->st_value;
    }
    if (hash % 2 == 1) break;
    ++index;
  }
  return std::nullopt;
}

std::vector<uint64_t> SymbolTable::offsets_of_name(std::string_view name) const {
  constexpr size_t step = 64 * limits::KiB;
  const std::string wanted = std::string(name) + '\0';
  const std::boyer_moore_horspool_searcher search(wanted.begin(), wanted.end());
  const uint64_t total = std::min(names_size_, file_->size());
  std::vector<uint64_t> offsets;
  // The pieces overlap, so that each name lies whole in the one where it begins.
  std::string buffer(step + name.size(), '\0');
  for (uint64_t done = 0; done < total; done += step) {
    const auto piece = std::span(buffer).first(std::min<uint64_t>(buffer.size(), total - done));
    if (!file_->read_exactly(names_ + done, std::as_writable_bytes(piece))) break;
    for (auto at = piece.begin(); (at = std::search(at, piece.end(), search)) != piece.end(); ++at)
      offsets.push_back(done + static_cast<uint64_t>(at - piece.begin()));
  }
  return offsets;
}

std::optional<uint64_t> SymbolTable::address_by_scan(std::string_view name) const {
  const std::vector<uint64_t> offsets = offsets_of_name(name);
  if (offsets.empty()) return std::nullopt;
  std::optional<uint64_t> found;
  for_each_defined([&](const Elf64_Sym& symbol) {
    // Global symbols come last, and so win.
    if (std::ranges::binary_search(offsets, symbol.st_name)) found = symbol.st_value;
  });
  return found;
}

std::vector<std::string> SymbolTable::names_starting_with(std::string_view prefix) const {
  const std::string names = file_->read_bytes(names_, std::min(names_size_, file_->size())).value_or("");
  std::vector<std::string> found;
  for_each_defined([&](const Elf64_Sym& symbol) {
    std::string_view name = std::string_view(names).substr(std::min<size_t>(symbol.st_name, names.size()));
    if (name.starts_with("_Z")) name.remove_prefix(std::min(name.find('_', 1), name.size()));
    if (name.starts_with(prefix)) found.push_back(name_of(symbol));
  });
  return found;
}

void SymbolTable::cover(std::span<const uint64_t> addresses, std::span<std::optional<ElfSymbol>> best) const {
  for_each_defined([&](const Elf64_Sym& symbol) {
    std::optional<ElfSymbol> candidate;
    for (auto address = std::ranges::lower_bound(addresses, symbol.st_value);
         address != addresses.end() && *address - symbol.st_value < symbol.st_size; ++address) {
      if (!candidate) {
        candidate = {name_of(symbol), symbol.st_value, symbol.st_size,
                     ELF64_ST_BIND(symbol.st_info) != STB_LOCAL};
      }
      auto& known = best[address - addresses.begin()];
      if (!candidate->name.empty() && (!known || rank(*candidate) < rank(*known))) known = candidate;
    }
  });
}

}  // namespace unknot
