// Symbols and modules, as lldb knows them.
#pragma once

#include <lldb/API/SBAddress.h>
#include <lldb/API/SBTarget.h>

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "core/target/target.h"

namespace unknot {

// lldb gives a null pointer for no text.
inline Text text_of(const char* text) { return text != nullptr ? Text(text) : Text(); }
std::string path_of(const lldb::SBFileSpec& file);
void set_place(NativeFrame& frame, const lldb::SBLineEntry& line);

class LldbSymbols {
 public:
  explicit LldbSymbols(const lldb::SBTarget& target) : target_(target) {}

  std::optional<Symbol> find(std::string_view name);
  std::optional<Symbol> containing(Address address);
  std::vector<Text> starting_with(std::string_view prefix, Address in_module);
  std::vector<AddressRange> program_variables();
  // The inlined frames and then the real one, for the code at `code`.
  std::vector<NativeFrame> frames_at(Address pc, Address code);
  // The .eh_frame_hdr of the module at `code`, on x86-64 and AArch64.
  std::optional<Address> unwind_table(Address code);

 private:
  Text module_path(const lldb::SBModule& module);

  lldb::SBTarget target_;
  std::unordered_map<std::string, Text> real_paths_;
};

}  // namespace unknot
