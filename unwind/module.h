// An executable or library: its names, source lines and unwind rules, each read when first asked for.
// Addresses are the file's own, so one Module serves every process that has loaded it.
#pragma once

#include <memory>
#include <string>
#include <unordered_map>

#include "unwind/debug_info/debug_files.h"
#include "unwind/debug_info/source_places.h"
#include "unwind/elf/symbol_table.h"
#include "unwind/stack/unwind_rule.h"

namespace unknot {

class Module {
 public:
  Module(std::unique_ptr<ElfFile> file, FileOrigin origin, DebugSearch search);

  ElfFile& file() { return *file_; }

  std::optional<uint64_t> exported_address(std::string_view name) const;
  // Searches the full symbol table, a large one only if `at_any_cost`.
  std::optional<uint64_t> private_address(std::string_view name, bool at_any_cost);
  const std::optional<ElfSymbol>& symbol_at(uint64_t address);
  std::vector<std::string> names_starting_with(std::string_view prefix);

  const std::optional<UnwindRule>& unwind_rule(uint64_t address);

  // Many addresses cost little more than one. Different modules may do this at the same time.
  void look_up(std::vector<uint64_t> addresses);
  // Never empty, for an address that was looked up.
  const InlineChain& places_at(uint64_t address) const { return places_.at(address); }

 private:
  struct EndTables {
    void operator()(Dwarf_CFI_s* tables) const;
  };

  ElfFile* debug_file();
  DwarfFile* dwarf();
  std::optional<SymbolTable> full_symbol_table();
  std::vector<std::optional<ElfSymbol>> symbols_at(std::span<const uint64_t> addresses);

  std::unique_ptr<ElfFile> file_;
  FileOrigin origin_;
  DebugSearch search_;
  std::optional<SymbolTable> exports_;

  // Each is empty until it has been looked for, and null if there is none.
  std::optional<std::unique_ptr<ElfFile>> debug_file_;
  std::optional<std::unique_ptr<ElfFile>> mini_debug_file_;
  std::unique_ptr<ElfFile> common_debug_file_;
  std::optional<std::unique_ptr<DwarfFile>> dwarf_;
  std::optional<std::unique_ptr<Dwarf_CFI_s, EndTables>> tables_;

  std::unordered_map<uint64_t, std::optional<ElfSymbol>> symbols_;
  std::unordered_map<std::string, std::optional<uint64_t>> private_addresses_;
  std::unordered_map<uint64_t, std::optional<UnwindRule>> rules_;
  std::unordered_map<uint64_t, InlineChain> places_;
};

// The modules of all the processes that one command reads.
class ModuleCache {
 public:
  explicit ModuleCache(DebugSearch search = {}) : search_(std::move(search)) {}

  const DebugSearch& search() const { return search_; }

  // `identity` is equal only for the same file.
  Module* find(const std::string& identity);
  Module* add(const std::string& identity, std::unique_ptr<ElfFile> file, const FileOrigin& origin);

 private:
  DebugSearch search_;
  std::unordered_map<std::string, Module> modules_;
};

}  // namespace unknot
