#include "unwind/module.h"

#include <elfutils/libdw.h>

#include <algorithm>

namespace unknot {

void Module::EndTables::operator()(Dwarf_CFI* tables) const { dwarf_cfi_end(tables); }

Module::Module(std::unique_ptr<ElfFile> file, FileOrigin origin, DebugSearch search)
    : file_(std::move(file)),
      origin_(std::move(origin)),
      search_(std::move(search)),
      exports_(SymbolTable::exports_of(*file_)) {}

ElfFile* Module::debug_file() {
  if (!debug_file_)
    debug_file_ = DwarfFile::is_in(*file_) ? nullptr : find_debug_file(*file_, origin_, search_);
  return debug_file_->get();
}

DwarfFile* Module::dwarf() {
  if (dwarf_) return dwarf_->get();
  // Only unwinding leads here, so nothing is downloaded while the target is stopped.
  if (search_.debuginfod && debug_file() == nullptr && !DwarfFile::is_in(*file_)) {
    debug_file_ = download_debug_file(file_->build_id());
  }
  ElfFile& source = debug_file() != nullptr ? *debug_file() : *file_;
  const bool has_dwarf = DwarfFile::is_in(source) || source.section(".debug_frame") != nullptr;
  dwarf_ = has_dwarf ? DwarfFile::open(source) : nullptr;
  if (*dwarf_) common_debug_file_ = find_common_debug_file(source, origin_, search_);
  if (common_debug_file_) (*dwarf_)->share_with(DwarfFile::open(*common_debug_file_));
  return dwarf_->get();
}

std::optional<SymbolTable> Module::full_symbol_table() {
  if (auto own = SymbolTable::all_of(*file_)) return own;
  if (auto separate = debug_file() != nullptr ? SymbolTable::all_of(*debug_file()) : std::nullopt)
    return separate;
  if (!mini_debug_file_) mini_debug_file_ = unpack_mini_debug_info(*file_);
  return *mini_debug_file_ ? SymbolTable::all_of(**mini_debug_file_) : std::nullopt;
}

std::optional<uint64_t> Module::exported_address(std::string_view name) const {
  return exports_ ? exports_->address_of(name) : std::nullopt;
}

std::optional<uint64_t> Module::private_address(std::string_view name, bool at_any_cost) {
  const auto table = full_symbol_table();
  if (!table || !(at_any_cost || table->is_quick_to_search())) return std::nullopt;
  const auto [known, is_new] = private_addresses_.try_emplace(std::string(name));
  if (is_new) known->second = table->address_of(name);
  return known->second;
}

std::vector<std::optional<ElfSymbol>> Module::symbols_at(std::span<const uint64_t> addresses) {
  std::vector<std::optional<ElfSymbol>> symbols(addresses.size());
  if (exports_) exports_->cover(addresses, symbols);
  if (std::ranges::all_of(symbols, [](const auto& symbol) { return symbol.has_value(); })) return symbols;
  if (const auto table = full_symbol_table()) table->cover(addresses, symbols);
  return symbols;
}

const std::optional<ElfSymbol>& Module::symbol_at(uint64_t address) {
  const auto [entry, is_new] = symbols_.try_emplace(address);
  if (is_new) entry->second = symbols_at({&address, 1}).front();
  return entry->second;
}

std::vector<std::string> Module::names_starting_with(std::string_view prefix) {
  const auto table = full_symbol_table();
  return table ? table->names_starting_with(prefix) : std::vector<std::string>();
}

const std::optional<UnwindRule>& Module::unwind_rule(uint64_t address) {
  const auto [entry, is_new] = rules_.try_emplace(address);
  auto& rule = entry->second;
  if (!is_new) return rule;
  const Processor* processor = processor_of_elf(file_->headers().file.e_machine);
  if (processor == nullptr) return rule;
  if (!tables_) tables_.emplace(dwarf_getcfi_elf(file_->mapped()));
  rule = read_unwind_rule(*processor, tables_->get(), address);
  if (!rule && dwarf() != nullptr) rule = read_unwind_rule(*processor, dwarf_getcfi(dwarf()->get()), address);
  return rule;
}

void Module::look_up(std::vector<uint64_t> addresses) {
  std::erase_if(addresses, [&](uint64_t address) { return places_.contains(address); });
  if (addresses.empty()) return;
  std::ranges::sort(addresses);
  addresses.erase(std::unique(addresses.begin(), addresses.end()), addresses.end());
  auto chains = dwarf() != nullptr ? find_source_places(*dwarf(), addresses)
                                   : std::vector<InlineChain>(addresses.size());
  const auto symbols = symbols_at(addresses);
  for (size_t index = 0; index < addresses.size(); ++index) {
    InlineChain& chain = chains[index];
    if (chain.empty()) chain.emplace_back();
    if (symbols[index]) chain.back().function = symbols[index]->name;
    places_.emplace(addresses[index], std::move(chain));
  }
}

Module* ModuleCache::find(const std::string& identity) {
  const auto found = modules_.find(identity);
  return found != modules_.end() ? &found->second : nullptr;
}

Module* ModuleCache::add(const std::string& identity, std::unique_ptr<ElfFile> file,
                         const FileOrigin& origin) {
  return &modules_.try_emplace(identity, std::move(file), origin, search_).first->second;
}

}  // namespace unknot
