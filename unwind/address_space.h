// What a process has mapped where, and the modules behind those mappings.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "core/target/target.h"
#include "unwind/module.h"

namespace unknot {

struct Mapping {
  AddressRange range;
  uint64_t offset = 0;
  bool executable = false;
  std::string path;      // Or a name in brackets, or empty.
  std::string identity;  // Of the file, where the source can tell: its device and inode.
};

inline constexpr std::string_view vdso_name = "[vdso]";

// A module at its place in one process.
struct LoadedModule {
  Mapping first;  // Holds the file's headers.
  Text path;      // Without the kernel's remark that it was deleted.
  bool deleted = false;
  size_t mapping_count = 0;
  Address end;                    // Of its last mapping.
  std::optional<Module*> opened;  // Null if its file is not to be had.

  Address base() const { return first.range.begin; }
  // What to subtract from an address in the process to get the file's own. The module must be open.
  uint64_t bias() const { return base().value() - (*opened)->file().headers().link_base(); }
};

class AddressSpace {
 public:
  using Opener = std::function<Module*(const LoadedModule&)>;

  explicit AddressSpace(Opener open) : open_(std::move(open)) {}

  // Modules that stay where they were stay open. `in_executable` is any address in the program itself.
  void set_mappings(std::vector<Mapping> mappings, Address in_executable);

  const Mapping* mapping_at(Address address) const;
  // The first that ends after `address`.
  const Mapping* mapping_from(Address address) const;
  LoadedModule* module_at(Address address);
  LoadedModule* executable() { return module_at(in_executable_); }
  Module* open(LoadedModule& module);

  bool is_code(Address address);
  std::optional<Symbol> find_symbol(std::string_view name);
  std::optional<Symbol> symbol_at(Address address);

  // The executable, then the libraries in the order in which they were loaded.
  std::vector<LoadedModule*> search_order();

 private:
  Opener open_;
  Address in_executable_;
  std::vector<Mapping> mappings_;
  std::vector<LoadedModule*> owners_;  // One for each mapping.
  std::map<Address, LoadedModule> modules_;
};

}  // namespace unknot
