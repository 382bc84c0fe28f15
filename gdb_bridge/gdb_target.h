// The Target over gdb's Python API, for one stop of a process or for a core.
#pragma once

#include <map>
#include <optional>
#include <utility>

#include "core/commands/debugger.h"
#include "core/target/debugger_facts.h"
#include "gdb_bridge/link.h"

namespace unknot {

class GdbTarget final : public DebuggerTarget {
 public:
  GdbTarget(GdbLink& gdb, bool is_core) : gdb_(gdb), is_core_(is_core) {}

  size_t read_some(Address address, std::span<std::byte> buffer) override;
  TargetInfo info() override;
  std::optional<Symbol> find_symbol(std::string_view name) override;
  std::optional<Symbol> symbol_at(Address address) override;
  std::vector<Text> functions_starting_with(std::string_view prefix, Address address) override;
  std::vector<AddressRange> program_variables() override;
  Result<void> while_stopped(const std::function<void(const std::vector<NativeThread>&)>& copy) override;
  NativeStack unwind(ThreadId thread) override;
  std::vector<uint64_t> saved_registers(ThreadId thread, size_t frame) override;
  FrameNumbers frame_numbers(ThreadId thread, const NativeStack& stack) override;
  std::vector<std::string> take_warnings() override { return std::exchange(warnings_, {}); }

 private:
  struct Mapping {
    Address end;
    Text module;
    std::optional<Address> module_base;
  };

  Architecture architecture();
  Mapping mapping_at(Address address);
  Text library_at(Address address);
  DebuggerFrame frame_in(const nlohmann::json& answer);

  GdbLink& gdb_;
  bool is_core_;
  std::optional<Architecture> architecture_;
  std::vector<std::string> warnings_;
  std::optional<std::map<Address, Mapping>> mappings_;  // By their start.
};

}  // namespace unknot
