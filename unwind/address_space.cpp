#include "unwind/address_space.h"

#include <algorithm>
#include <bit>

#include "core/base/units.h"

namespace unknot {
namespace {

LoadedModule module_starting_with(const Mapping& first) {
  constexpr std::string_view remark = " (deleted)";
  std::string_view path = first.path;
  const bool deleted = path.ends_with(remark);
  if (deleted) path.remove_suffix(remark.size());
  return {.first = first, .path = Text(path), .deleted = deleted};
}

// Many AArch64 kernels have pages of 64 KiB.
uint64_t page_size_of(const std::vector<Mapping>& mappings) {
  uint64_t bounds = 64 * limits::KiB;
  for (const Mapping& mapping : mappings) bounds |= mapping.range.begin.value() | mapping.range.end.value();
  return std::max<uint64_t>(uint64_t{1} << std::countr_zero(bounds), page_size);
}

// The later segments of a small file can start in its first page too.
bool continues(const LoadedModule& module, const Mapping& mapping, uint64_t page) {
  return mapping.path == module.first.path &&
         (mapping.offset != 0 || module.first.range.end - module.base() <= page);
}

}  // namespace

void AddressSpace::set_mappings(std::vector<Mapping> mappings, Address in_executable) {
  mappings_ = std::move(mappings);
  in_executable_ = in_executable;
  std::ranges::sort(mappings_, {}, [](const Mapping& mapping) { return mapping.range.begin; });
  const auto earlier = std::exchange(modules_, {});
  owners_.assign(mappings_.size(), nullptr);
  const uint64_t page = page_size_of(mappings_);
  std::unordered_map<std::string_view, LoadedModule*> latest;
  for (size_t index = 0; index < mappings_.size(); ++index) {
    const Mapping& mapping = mappings_[index];
    if (!mapping.path.starts_with('/') && mapping.path != vdso_name) continue;
    LoadedModule*& module = latest[mapping.path];
    if (module == nullptr || !continues(*module, mapping, page)) {
      if (mapping.offset != 0) continue;
      module = &(modules_[mapping.range.begin] = module_starting_with(mapping));
      const auto known = earlier.find(module->base());
      if (known != earlier.end() && known->second.first.identity == mapping.identity)
        module->opened = known->second.opened;
    }
    ++module->mapping_count;
    module->end = mapping.range.end;
    owners_[index] = module;
  }
}

const Mapping* AddressSpace::mapping_from(Address address) const {
  const auto found = std::ranges::upper_bound(mappings_, address, {},
                                              [](const Mapping& mapping) { return mapping.range.end; });
  return found != mappings_.end() ? &*found : nullptr;
}

const Mapping* AddressSpace::mapping_at(Address address) const {
  const Mapping* mapping = mapping_from(address);
  return mapping != nullptr && mapping->range.contains(address) ? mapping : nullptr;
}

LoadedModule* AddressSpace::module_at(Address address) {
  const Mapping* mapping = mapping_at(address);
  return mapping != nullptr ? owners_[mapping - mappings_.data()] : nullptr;
}

Module* AddressSpace::open(LoadedModule& module) {
  if (!module.opened) module.opened = open_(module);
  return *module.opened;
}

bool AddressSpace::is_code(Address address) {
  const Mapping* mapping = mapping_at(address);
  if (mapping == nullptr || mapping->executable) return mapping != nullptr;
  // A debugger's core does not say which of the mappings that it left out are code.
  LoadedModule* loaded = module_at(address);
  if (loaded == nullptr) return false;
  Module* module = open(*loaded);
  if (module == nullptr) return true;
  const Elf64_Phdr* segment = module->file().headers().loaded_segment_at(address.value() - loaded->bias());
  return segment != nullptr && (segment->p_flags & PF_X) != 0;
}

std::vector<LoadedModule*> AddressSpace::search_order() {
  std::vector<LoadedModule*> order;
  for (auto& [base, module] : modules_) {
    const bool is_mere_data = module.mapping_count == 1;
    if (&module != executable() && !is_mere_data) order.push_back(&module);
  }
  if (executable() != nullptr) order.push_back(executable());
  std::ranges::reverse(order);  // Libraries are loaded from high addresses downwards.
  return order;
}

std::optional<Symbol> AddressSpace::find_symbol(std::string_view name) {
  const auto order = search_order();
  for (const bool exported : {true, false}) {
    for (LoadedModule* loaded : order) {
      Module* module = open(*loaded);
      if (module == nullptr) continue;
      const auto address =
          exported ? module->exported_address(name) : module->private_address(name, loaded == executable());
      if (address) return Symbol{Text(name), Address(*address + loaded->bias()), loaded->path};
    }
  }
  return std::nullopt;
}

std::optional<Symbol> AddressSpace::symbol_at(Address address) {
  // Zeroed variables lie past the end of the file's mappings, so take the nearest module below.
  const auto above = modules_.upper_bound(address);
  if (above == modules_.begin()) return std::nullopt;
  LoadedModule& loaded = std::prev(above)->second;
  Module* module = open(loaded);
  if (module == nullptr) return std::nullopt;
  const uint64_t own = address.value() - loaded.bias();
  if (module->file().headers().loaded_segment_at(own) == nullptr) return std::nullopt;
  const auto& symbol = module->symbol_at(own);
  if (!symbol) return std::nullopt;
  return Symbol{Text(symbol->name), Address(symbol->address + loaded.bias()), loaded.path};
}

}  // namespace unknot
