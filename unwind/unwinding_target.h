// What a live process and a core have in common: from registers and mappings to named frames.
#pragma once

#include <unordered_map>

#include "core/target/target.h"
#include "unwind/address_space.h"
#include "unwind/stack/stack_walk.h"

namespace unknot {

class UnwindingTarget : public Target {
 public:
  UnwindingTarget(const UnwindingTarget&) = delete;
  UnwindingTarget& operator=(const UnwindingTarget&) = delete;

  std::optional<Symbol> find_symbol(std::string_view name) override { return space_.find_symbol(name); }
  std::optional<Symbol> find_symbol_beside(std::string_view name, Address address) override;
  std::optional<Symbol> symbol_at(Address address) override { return space_.symbol_at(address); }
  Text mapped_file(Address address) override;
  std::vector<Text> functions_starting_with(std::string_view prefix, Address address) override;
  std::vector<AddressRange> program_variables() override;
  NativeStack unwind(ThreadId thread) override;
  std::vector<uint64_t> saved_registers(ThreadId thread, size_t frame) override;
  std::vector<std::string> take_warnings() override { return std::exchange(warnings_, {}); }

  // For stacks that were copied at other moments than the stop. `stack` serves the copy.
  struct Walk {
    std::vector<WalkedFrame> frames;
    WalkEnd end;
  };
  Walk walk(const architecture::FrameRegisters& registers, Memory& stack);
  // Many cost little more than one.
  void look_up_names(std::span<const Walk* const> walks);
  // Of a walk whose names were looked up since the mappings were last read.
  NativeStack named(const Walk& walk) const;
  // Fails if the process runs another program by now.
  virtual Result<void> reread_mappings() { return {}; }

 protected:
  UnwindingTarget();

  void forget_names();

  // Null if the right file is not to be had.
  virtual Module* open_module(const LoadedModule& module) = 0;
  // Why a thread that was given no registers has no native frames.
  virtual std::string why_unavailable(ThreadId thread) = 0;

  AddressSpace& space() { return space_; }
  void warn(std::string warning) { warnings_.push_back(std::move(warning)); }
  // Starts a sample, and forgets the one before.
  void set_registers(std::unordered_map<ThreadId, architecture::FrameRegisters> registers);
  // One for each real frame of a thread that was given registers.
  std::vector<Address> walked_instructions(ThreadId thread);

 private:
  void walk_all_threads();
  std::vector<NativeFrame> frames_at(Address instruction);

  AddressSpace space_;
  std::vector<std::string> warnings_;
  std::unordered_map<ThreadId, architecture::FrameRegisters> registers_;
  std::unordered_map<ThreadId, Walk> walks_;
  std::unordered_map<Address, std::vector<NativeFrame>>
      named_;  // By instruction: the inlined calls, then the real one.
  // Of the thread last asked about, one for each frame of `unwind`.
  std::optional<ThreadId> recalled_thread_;
  std::vector<architecture::FrameRegisters> recalled_;
};

}  // namespace unknot
