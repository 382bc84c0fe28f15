#include "lldb_plugin/lldb_symbols.h"

#include <lldb/API/SBBlock.h>
#include <lldb/API/SBFileSpec.h>
#include <lldb/API/SBLineEntry.h>
#include <lldb/API/SBModule.h>
#include <lldb/API/SBSection.h>
#include <lldb/API/SBSymbol.h>
#include <lldb/API/SBSymbolContext.h>
#include <lldb/API/SBSymbolContextList.h>

#include <filesystem>

namespace unknot {

namespace {

Text linkage_name(const lldb::SBSymbol& symbol) {
  const Text mangled = text_of(symbol.GetMangledName());
  return mangled.empty() ? text_of(symbol.GetName()) : mangled;
}

// A module that only uses a symbol lists it too: as undefined, or as the stub through which it calls.
bool is_definition(lldb::SBSymbol& symbol) {
  const auto type = symbol.GetType();
  return type != lldb::eSymbolTypeUndefined && type != lldb::eSymbolTypeTrampoline;
}

}  // namespace

std::string path_of(const lldb::SBFileSpec& file) {
  const std::filesystem::path folder = text_of(file.GetDirectory()).view();
  return file.GetFilename() != nullptr ? folder / file.GetFilename() : "";
}

// The kernel names a module by its real path, and so do the other sources.
Text LldbSymbols::module_path(const lldb::SBModule& module) {
  const auto [entry, added] = real_paths_.try_emplace(path_of(module.GetFileSpec()));
  if (added) {
    std::error_code error;
    const std::string real = std::filesystem::canonical(entry->first, error);
    entry->second = Text(error ? entry->first : real);
  }
  return entry->second;
}

// lldb lists the executable first. Like the loader, take a static symbol only if none is exported.
std::optional<Symbol> LldbSymbols::find(std::string_view name) {
  const std::string wanted(name);
  std::optional<Symbol> first_static;
  for (uint32_t index = 0; index < target_.GetNumModules(); ++index) {
    lldb::SBModule module = target_.GetModuleAtIndex(index);
    lldb::SBSymbolContextList matches = module.FindSymbols(wanted.c_str());
    for (uint32_t match = 0; match < matches.GetSize(); ++match) {
      lldb::SBSymbol symbol = matches.GetContextAtIndex(match).GetSymbol();
      const lldb::addr_t address = symbol.GetStartAddress().GetLoadAddress(target_);
      if (address == LLDB_INVALID_ADDRESS || !is_definition(symbol)) continue;
      const Symbol found{linkage_name(symbol), Address(address), module_path(module)};
      if (symbol.IsExternal()) return found;
      if (!first_static) first_static = found;
    }
  }
  return first_static;
}

std::optional<Symbol> LldbSymbols::containing(Address address) {
  lldb::SBAddress place = target_.ResolveLoadAddress(address.value());
  lldb::SBSymbol symbol = place.GetSymbol();
  const Text name = linkage_name(symbol);
  if (name.empty() || name.view().starts_with("___lldb_unnamed_symbol")) return std::nullopt;
  return Symbol{name, Address(symbol.GetStartAddress().GetLoadAddress(target_)),
                module_path(place.GetModule())};
}

std::vector<Text> LldbSymbols::starting_with(std::string_view prefix, Address in_module) {
  lldb::SBModule module = target_.ResolveLoadAddress(in_module.value()).GetModule();
  std::vector<Text> names;
  for (size_t index = 0, count = module.GetNumSymbols(); index < count; ++index) {
    const char* name = module.GetSymbolAtIndex(index).GetName();
    if (name != nullptr && std::string_view(name).starts_with(prefix)) names.emplace_back(name);
  }
  return names;
}

std::vector<AddressRange> LldbSymbols::program_variables() {
  std::vector<AddressRange> ranges;
  for (const char* name : {".PyRuntime", ".data", ".bss"}) {
    lldb::SBSection section = target_.GetModuleAtIndex(0).FindSection(name);
    const lldb::addr_t start = section.GetLoadAddress(target_);
    if (start != LLDB_INVALID_ADDRESS)
      ranges.push_back({Address(start), Address(start + section.GetByteSize())});
  }
  return ranges;
}

void set_place(NativeFrame& frame, const lldb::SBLineEntry& line) {
  frame.file = Text(path_of(line.GetFileSpec()));
  frame.line = line.IsValid() ? static_cast<int>(line.GetLine()) : 0;
}

std::vector<NativeFrame> LldbSymbols::frames_at(Address pc, Address code) {
  lldb::SBAddress place = target_.ResolveLoadAddress(code.value());
  NativeFrame frame{.pc = pc};
  if (const lldb::SBModule module = place.GetModule(); module.IsValid()) {
    frame.module = module_path(module);
    const lldb::addr_t base = module.GetObjectFileHeaderAddress().GetLoadAddress(target_);
    if (base != LLDB_INVALID_ADDRESS) frame.module_offset = pc - Address(base);
  }
  set_place(frame, place.GetLineEntry());
  std::vector<NativeFrame> frames;
  for (lldb::SBBlock block = place.GetBlock().GetContainingInlinedBlock(); block.IsValid();
       block = block.GetParent().GetContainingInlinedBlock()) {
    frames.push_back(frame);
    frames.back().symbol = text_of(block.GetInlinedName());
    frames.back().inlined = true;
    frame.file = Text(path_of(block.GetInlinedCallSiteFile()));
    frame.line = static_cast<int>(block.GetInlinedCallSiteLine());
  }
  if (const auto symbol = containing(code)) frame.symbol = symbol->name;
  frames.push_back(frame);
  return frames;
}

std::optional<Address> LldbSymbols::unwind_table(Address code) {
  lldb::SBModule module = target_.ResolveLoadAddress(code.value()).GetModule();
  const std::string_view triple = text_of(module.GetTriple()).view();
  if (!triple.starts_with("x86_64") && !triple.starts_with("aarch64")) return std::nullopt;
  const lldb::addr_t address = module.FindSection(".eh_frame_hdr").GetLoadAddress(target_);
  return address != LLDB_INVALID_ADDRESS ? std::optional(Address(address)) : std::nullopt;
}

}  // namespace unknot
